// Each screen's HTML. Every text from the server is escaped here.

export function escaped(text) {
  return String(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function paragraphs(text, kind = "") {
  const parts = (text ?? "").trim().split(/\n\s*\n/).filter(Boolean);
  return parts.map((part) => `<p class="${kind}">${escaped(part)}</p>`).join("");
}

export function page({ heading, text, code, after }) {
  const shown = code ? `<p id="code">${escaped(code)}</p>` : "";
  return `<h1>${escaped(heading)}</h1>${paragraphs(text)}${shown}${paragraphs(after, "note")}`;
}

function transcript(text) {
  const lines = text.split("\n").map((line) => `<p>${escaped(line)}</p>`);
  return `<div id="transcript">${lines.join("")}</div>`;
}

function player(kind) {
  const element = kind === "video" ? "video playsinline disablepictureinpicture" : "audio";
  return `<div id="stage" class="${kind}">
    <${element} id="clip"></${kind}>
    ${kind === "video" ? '<span id="clock" aria-hidden="true"></span>' : ""}
    <button id="play" class="primary" disabled>Play <kbd>Enter</kbd></button>
  </div><progress id="played" value="0" aria-label="Played so far"></progress>`;
}

export function question(screen) {
  const stimulus = screen.player ? player(screen.player) : "";
  const words = typeof screen.transcript === "string" ? transcript(screen.transcript) : "";
  return `${page(screen)}${stimulus}${words}<h2>${escaped(screen.question)}</h2>`;
}

export function numbered(label, index) {
  return `<button class="option"><kbd>${index + 1}</kbd> ${escaped(label)}</button>`;
}

export function form({ items }) {
  const radio = (column, [value, label]) => `<label>
    <input type="radio" name="${escaped(column)}" value="${escaped(value)}" required>
    ${escaped(label)}</label>`;
  const fields = items.map(({ column, text, options }) => `<fieldset>
    <legend>${escaped(text)}</legend>${options.map((option) => radio(column, option)).join("")}
  </fieldset>`);
  return `<p class="note">Tab moves between items, and a number or the arrows choose.</p>${fields.join("")}`;
}
