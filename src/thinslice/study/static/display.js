// The part of the page that holds the screen, and what happens each time that it changes.

// Longer than the gap in a double tap, and shorter than it takes to read anything.
const SETTLE_MS = 500;

export const display = document.getElementById("study");
export const one = (selector) => display.querySelector(selector);
export const all = (selector) => [...display.querySelectorAll(selector)];

const footer = document.querySelector("footer");
let timer;

// Take no input for a moment, so that the second half of a double tap presses nothing.
// Resolves when that is over, unless the screen has changed again.
function ignoreInput() {
  display.inert = footer.inert = true;
  clearTimeout(timer);
  return new Promise((resolve) => {
    timer = setTimeout(() => {
      display.inert = footer.inert = false;
      resolve();
    }, SETTLE_MS);
  });
}

// Between two screens. The page shrinks, which may bring the footer under the finger.
export function showLoading() {
  one("#jspsych-content").innerHTML = '<p class="note waiting" role="status">Loading…</p>';
  ignoreInput();
}

// Call when a screen has been drawn. Once it takes input, its heading gets the focus, which a
// screen reader reads out.
export async function settle() {
  display.removeAttribute("tabindex"); // jsPsych's: a stop for Tab that does nothing.
  document.title = one("h1").textContent;
  scrollTo(0, 0);
  await ignoreInput();
  one("h1").focus({ preventScroll: true });
}
