// Keeps every column in view, on a screen and on paper. Without it, a wide table scrolls.
const PRINTED = { width: 676, largestType: 12, smallestType: 8.5 }; // In pixels: A4, 9 and 6.4 pt.
const SMALLEST_SHARE_ON_SCREEN = 0.85;
// A stacked row leads with the cell under one of these, or else with its first.
const NAME_HEADINGS = ["Respondent", "Run", "Model"];
const holders = [...document.querySelectorAll(".table")];
let foldedBeforePrinting = null;

// Let a long name break after an underscore, sooner than just anywhere.
function allowBreaks(cell) {
  if (cell.children.length || !cell.textContent.includes("_")) return;
  const parts = cell.textContent.match(/[^_]*_|[^_]+/g);
  cell.replaceChildren(...parts.flatMap((part) => [part, document.createElement("wbr")]));
}

// Give each cell its heading, and its column's width so that the rows line up.
function prepareToStack(table) {
  const rows = [...table.querySelectorAll("tbody tr")].filter((row) => row.querySelector("td"));
  const labels = [...table.querySelectorAll("th[data-label]")].map((cell) => cell.dataset.label);
  const named = labels.findIndex((label) => NAME_HEADINGS.includes(label));
  for (const [place, label] of labels.entries()) {
    const cells = rows.map((row) => row.cells[place]);
    const characters = cells.reduce((most, cell) => Math.max(most, cell.textContent.length), 0);
    for (const cell of cells) {
      cell.dataset.label = place === named ? "" : label;
      cell.style.setProperty("--characters", characters);
      cell.classList.toggle("row-name", place === Math.max(named, 0));
    }
  }
}

// Shrink a table's type until it fits. If that would be too small, stack each row's cells.
function fit(holder, { width, largestType, smallestType }) {
  const table = holder.firstElementChild;
  holder.classList.remove("stacked");
  table.style.cssText = `width: min-content; font-size: ${largestType}px`;
  // Type does not scale exactly, so a shrunken table keeps a little in hand.
  const share = table.offsetWidth <= width ? 1 : (0.98 * width) / table.offsetWidth;
  const isStacked = largestType * share < smallestType;
  table.style.cssText = `font-size: ${isStacked ? largestType : largestType * share}px`;
  if (isStacked) prepareToStack(table);
  holder.classList.toggle("stacked", isStacked);
}

function fitToScreen() {
  if (foldedBeforePrinting) return;
  for (const holder of holders.filter((each) => !each.closest("details:not([open])"))) {
    const width = holder.clientWidth;
    if (holder.fittedTo === width) continue;
    const largestType = parseFloat(getComputedStyle(holder).fontSize);
    fit(holder, { width, largestType, smallestType: SMALLEST_SHARE_ON_SCREEN * largestType });
    holder.fittedTo = width;
  }
}

function fitToPaper() {
  foldedBeforePrinting ??= [...document.querySelectorAll(":is(.folded, .timeline):not([open])")];
  for (const section of foldedBeforePrinting) section.open = true;
  for (const holder of holders) {
    fit(holder, PRINTED);
    holder.fittedTo = null;
  }
}

function returnToScreen() {
  for (const section of foldedBeforePrinting ?? []) section.open = false;
  foldedBeforePrinting = null;
  fitToScreen();
}

document.querySelectorAll("td.long").forEach(allowBreaks);
addEventListener("resize", fitToScreen);
addEventListener("toggle", fitToScreen, { capture: true });
addEventListener("beforeprint", fitToPaper);
addEventListener("afterprint", returnToScreen);
// A preview of print styles, as in developer tools, sends neither of those events.
matchMedia("print").onchange = ({ matches }) => (matches ? fitToPaper() : returnToScreen());
fitToScreen();
