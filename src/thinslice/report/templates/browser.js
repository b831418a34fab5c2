// Texts reach the page only through textContent, so markup in them stays text.
const byId = (id) => document.getElementById(id);
const { fields, runs, texts, rows, previews, media } = JSON.parse(byId("data").textContent);
const PAGE_SIZE = 25;
const SUMMARY_CHARACTERS = 140;
const MENUS = ["run", "subtype", "outcome"];
const CONTROLS = [...MENUS, "search"];
const SEARCHED = ["id", "prompt", "reasoning", "reply", "orders", "reference"];
const everyRow = Array.from({ length: rows.length / fields.length }, (_, row) => row);
const column = Object.fromEntries(fields.map((name, place) => [name, place]));
const code = (row, field) => rows[row * fields.length + column[field]];
const text = (row, field) => (field === "run" ? runs : texts)[code(row, field)];
let matches = everyRow;
let page = 0;
let lowered;

function element(tag, ...contents) {
  const made = document.createElement(tag);
  made.append(...contents);
  return made;
}

function shown({ note, frames, recording }) {
  const holder = element("dd");
  if (note) holder.append(element("p", note));
  const strip = Object.assign(element("div"), { className: "frames" });
  for (const [place, [picture, seconds]] of frames.entries()) {
    const image = Object.assign(element("img"), { src: media[picture], alt: `Frame ${place + 1}` });
    strip.append(element("figure", image, element("figcaption", `${seconds.toFixed(2)} s`)));
  }
  if (frames.length) holder.append(strip);
  if (media[recording]) {
    const player = element(media[recording].startsWith("data:video") ? "video" : "audio");
    if (frames.length) player.poster = media[frames[0][0]];
    holder.append(Object.assign(player, { src: media[recording], controls: true }));
  }
  return holder;
}

function details(row) {
  const list = element("dl");
  const parts = {
    prompt: "Prompt",
    reasoning: "Reasoning",
    reply: "Reply",
    reference: "Reference",
    orders: "Orders",
    notes: "Notes",
  };
  for (const [field, heading] of Object.entries(parts)) {
    if (text(row, field)) list.append(element("dt", heading), element("dd", text(row, field)));
  }
  const preview = previews[code(row, "preview")];
  if (preview) list.append(element("dt", "Shown"), shown(preview));
  return list;
}

function shortened(words) {
  return words.length > SUMMARY_CHARACTERS ? `${words.slice(0, SUMMARY_CHARACTERS)}…` : words;
}

function entry(row) {
  const summary = element("summary", element("span", text(row, "run")));
  for (const field of ["id", "outcome", "question", "reply", "reference"]) {
    summary.append(element("span", shortened(text(row, field))));
  }
  Object.assign(summary.children[2].dataset, {
    outcome: text(row, "outcome"),
    countedAs: text(row, "counted_as"),
  });
  const item = element("details", summary);
  item.addEventListener("toggle", () => item.append(details(row)), { once: true });
  return item;
}

// A reply that chose nothing keeps its own outcome, and is also wrong where the score says so.
function labels(row, menu) {
  return menu === "outcome" ? [text(row, menu), text(row, "counted_as")] : [text(row, menu)];
}

function filter() {
  const chosen = MENUS.map((menu) => [menu, byId(menu).value]).filter(([, value]) => value);
  const words = byId("search").value.trim().toLowerCase();
  // Runs share most of their texts, so each text is searched once.
  if (words) lowered ??= texts.map((each) => each.toLowerCase());
  const found = words && lowered.map((each) => each.includes(words));
  matches = everyRow.filter(
    (row) =>
      chosen.every(([menu, value]) => labels(row, menu).includes(value)) &&
      (!found || SEARCHED.some((field) => found[code(row, field)])),
  );
}

function show() {
  const first = page * PAGE_SIZE;
  const listed = matches.slice(first, first + PAGE_SIZE);
  byId("answers").replaceChildren(...listed.map(entry));
  for (const field of ["run", "id"]) {
    const longest = Math.max(0, ...listed.map((row) => text(row, field).length));
    byId("list").style.setProperty(`--${field}-characters`, longest);
  }
  byId("count").textContent = listed.length
    ? `${first + 1}–${first + listed.length} of ${matches.length.toLocaleString("en")} answers`
    : "No answer matches.";
  const chosen = CONTROLS.map((id) => byId(id).value).filter(Boolean);
  byId("chosen").textContent = chosen.length ? `Only: ${chosen.join(" · ")}` : "";
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE_SIZE >= matches.length;
}

// The controls and the page number are kept in the history, so Back and Reload restore them all.
function view() {
  return { ...Object.fromEntries(CONTROLS.map((id) => [id, byId(id).value])), page };
}

function restore(saved) {
  for (const id of CONTROLS) byId(id).value = saved?.[id] ?? "";
  // The file may have been written again since, with other runs.
  for (const menu of MENUS) byId(menu).selectedIndex = Math.max(0, byId(menu).selectedIndex);
  filter();
  page = saved?.page * PAGE_SIZE < matches.length ? saved.page : 0;
  show();
  history.replaceState(view(), "");
}

for (const menu of MENUS) {
  const values = new Set();
  for (const row of everyRow) labels(row, menu).forEach((label) => values.add(label));
  values.delete("");
  const listed = menu === "run" ? [...values] : [...values].sort();
  byId(menu).append(new Option("all", ""), ...listed.map((value) => new Option(value, value)));
}
byId("filters").addEventListener("input", ({ target }) => {
  filter();
  page = 0;
  show();
  // A search is one step back, however many keys it took.
  if (target.id === "search" && history.state?.search) history.replaceState(view(), "");
  else history.pushState(view(), "");
});
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    page += step;
    show();
    history.replaceState(view(), "");
  });
}
addEventListener("popstate", ({ state }) => {
  // A link of the menu makes an entry with no state, and leaves the list as it is.
  if (!state) history.replaceState(view(), "");
  else if (JSON.stringify(state) !== JSON.stringify(view())) restore(state);
});
restore(history.state);
