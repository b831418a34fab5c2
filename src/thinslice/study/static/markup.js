// Each screen's HTML, apart from its form. Every text from the server is escaped.

export function escaped(text) {
  return String(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function paragraphs(text, kind = "") {
  const parts = (text ?? "").trim().split(/\n\s*\n/).filter(Boolean);
  return parts.map((part) => `<p class="${kind}">${escaped(part)}</p>`).join("");
}

// A heading and its text, with a `notice` above and a `code` and an `after` note below.
export function page({ notice, heading, text, code, after }) {
  const shownCode = code ? `<p id="code">${escaped(code)}</p>` : "";
  return `${paragraphs(notice, "notice")}<h1 tabindex="-1">${escaped(heading)}</h1>
    ${paragraphs(text)}${shownCode}${paragraphs(after, "note")}`;
}

// An option's button, with the key that chooses it.
export function numbered(label, index) {
  const key = index < 9 ? `<kbd aria-hidden="true">${index + 1}</kbd> ` : "";
  return `<button class="option">${key}<span>${escaped(label)}</span></button>`;
}

// The button that Enter presses. Its label is the page's own, and is not escaped.
export function primary(label, id = "continue") {
  return `<button id="${id}" class="primary"><span>${label}</span> <kbd aria-hidden="true">Enter</kbd></button>`;
}

function transcript({ transcript: text }) {
  if (typeof text !== "string") return "";
  const lines = text.split("\n").map((line) => `<p>${escaped(line)}</p>`);
  const nothing = '<p class="note">Nothing is said here.</p>';
  return `<div id="transcript">${text.trim() ? lines.join("") : nothing}</div>`;
}

function player({ player: kind, replay }) {
  const rule = replay ? "You can play it more than once." : "It plays once. You can answer when it ends.";
  const media = kind === "video"
    ? '<video id="clip" playsinline disablepictureinpicture></video><span id="clock" aria-hidden="true"></span>'
    : '<audio id="clip"></audio>';
  return `<p id="rule">${rule}</p>
    <div id="stage" class="${kind}">${primary("Play", "play")}${media}</div>
    <progress id="played" value="0" aria-label="Played so far"></progress>`;
}

// A point of a scale: "1 (cold)", or "1".
export const labelled = (number, label) => (label ? `${number} (${label})` : `${number}`);

// What can be answered, in a line: "1 (cold) to 7 (warm)", or "toy · face · neither".
function outline(ask) {
  if (ask.type === "text") return "In your own words";
  if (ask.type === "choice") return ask.options.map((option) => option.text).join(" · ");
  return `${labelled(ask.first, ask.low)} to ${labelled(ask.last, ask.high)}`;
}

function preview(asks) {
  const items = asks.map((ask) => {
    return `<li><b>${escaped(ask.question)}</b> <span class="note">${escaped(outline(ask))}</span></li>`;
  });
  return `<div id="preview"><h2>You will be asked</h2><ul>${items.join("")}</ul></div>`;
}

// A clip plays once, so what is asked of it comes before Play, on the smallest screen too.
export function choiceTrial(screen) {
  const question = `<h2>${escaped(screen.question)}</h2>`;
  if (screen.player) return page(screen) + question + player(screen) + transcript(screen);
  return page(screen) + transcript(screen) + question;
}

// What comes above a rating trial's form. Answers that come back to be corrected have no player.
export function ratingTrial(screen) {
  const clip = screen.player && !screen.rejected ? preview(screen.asks) + player(screen) : "";
  return page(screen) + clip + transcript(screen);
}
