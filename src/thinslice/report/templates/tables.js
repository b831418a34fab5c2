// Keeps every column in view, on a screen and on paper. Without it, a wide table scrolls.
const PRINTED = { width: 676, largestType: 12, smallestType: 8.5 }; // In pixels: A4, 9 and 6.4 pt.
const SMALLEST_SHARE_ON_SCREEN = 0.85;
const NAMING_COLUMNS = 2; // A row's name is in one of the first two.
const holders = [...document.querySelectorAll(".table")];
let foldedBeforePrinting = null;

// Give each cell its heading, and its column's width so that the rows line up.
// The column of words that differs most from row to row is the one that names them.
function prepareToStack(table) {
  const rows = [...table.querySelectorAll("tbody tr")].filter((row) => row.querySelector("td"));
  let names = { cells: [], variety: 0 };
  for (const [place, heading] of table.querySelectorAll("th[data-label]").entries()) {
    const cells = rows.map((row) => row.cells[place]);
    const texts = new Set(cells.map((cell) => cell.textContent));
    const characters = [...texts].reduce((most, text) => Math.max(most, text.length), 0);
    for (const cell of cells) {
      cell.dataset.label = heading.dataset.label;
      cell.style.setProperty("--characters", characters);
    }
    const isOfWords = !heading.classList.contains("number");
    if (isOfWords && place < NAMING_COLUMNS && texts.size > names.variety) {
      names = { cells, variety: texts.size };
    }
  }
  for (const cell of names.cells) cell.classList.add("row-name");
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

addEventListener("resize", fitToScreen);
addEventListener("toggle", fitToScreen, { capture: true });
addEventListener("beforeprint", fitToPaper);
addEventListener("afterprint", returnToScreen);
fitToScreen();
