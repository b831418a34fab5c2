// A slider that has no value, and shows no thumb, until the rater gives it one.
//
// The keyboard and screen readers work the browser's own range input. Fingers and the mouse work
// the box around it, because on iOS a range input moves only if its thumb is dragged.

const THUMB_PX = 28; // As in fields.css.
const DRAG_PX = 6;
const MOVING_KEYS = /^(Arrow|Page|Home|End)/;

export const isUntouched = (input) => input.parentElement.classList.contains("untouched");

export function setUpSlider(input) {
  const box = input.parentElement;
  const announce = () => input.dispatchEvent(new Event("input", { bubbles: true }));
  let press = null; // While the pointer is down: where it began, and whether it has become a drag.

  function moveTo({ clientX }) {
    const { left, width } = input.getBoundingClientRect();
    const share = (clientX - left - THUMB_PX / 2) / (width - THUMB_PX);
    input.value = Number(input.min) + share * (input.max - input.min); // It rounds and clamps.
    announce();
  }

  input.oninput = () => {
    box.classList.remove("untouched");
    box.querySelector(".reading").textContent = input.value;
    input.removeAttribute("aria-valuetext");
  };
  // On a scale of two points, the hidden thumb may already be at the end that the key asks for.
  input.onkeyup = ({ key }) => {
    if (MOVING_KEYS.test(key)) announce();
  };

  // A press alone sets nothing: it may be the start of a scroll, which ends in `pointercancel`.
  box.onpointerdown = (event) => {
    if (event.button !== 0 || input.matches(":disabled")) return;
    press = { x: event.clientX, isDrag: false };
    box.setPointerCapture(event.pointerId);
  };
  box.onpointermove = (event) => {
    if (!press) return;
    if (Math.abs(event.clientX - press.x) >= DRAG_PX) press.isDrag = true;
    if (press.isDrag) moveTo(event);
  };
  box.onpointerup = (event) => {
    if (press) moveTo(event);
    press = null;
  };
  box.onpointercancel = () => (press = null);
  box.onclick = () => input.focus({ preventScroll: true });
}
