// The part of the page that holds the screen, and what happens each time that it changes.

// Longer than the gap in a double tap, and shorter than it takes to read anything.
const SETTLE_MS = 500;

export const display = document.getElementById("study");
export const one = (selector) => display.querySelector(selector);
export const all = (selector) => [...display.querySelectorAll(selector)];

const footer = document.querySelector("footer");
let timer;

// Call when a screen has been drawn. It takes no input for a moment, so that the second half of
// a double tap cannot answer it. Then its heading gets the focus, which a screen reader reads out.
export function settle() {
  display.inert = footer.inert = true;
  display.removeAttribute("tabindex"); // jsPsych's: a stop for Tab that does nothing.
  document.title = one("h1").textContent;
  scrollTo(0, 0);
  clearTimeout(timer);
  return new Promise((resolve) => {
    timer = setTimeout(() => {
      display.inert = footer.inert = false;
      one("h1")?.focus({ preventScroll: true });
      resolve();
    }, SETTLE_MS);
  });
}
