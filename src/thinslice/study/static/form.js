// What a form does: it counts characters, and is sent only when every field has an answer.

import { all, one } from "./display.js";
import { isUntouched, setUpSlider } from "./slider.js";

// The server refuses these. They can come with pasted text.
const NOT_TEXT = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\p{Surrogate}]/gu;

const cleaned = (text) => text.replace(NOT_TEXT, " ").trim();
const lengthOf = (box) => [...box.value].length; // An emoji is 2 to `length`, and 1 to the server.
const controlOf = (field) => field.querySelector("input, textarea");

// What keeps a field from being sent; "" if nothing does.
function problemWith(field) {
  const control = controlOf(field);
  const unanswered = "Please answer this question.";
  if (control.type === "radio") return field.querySelector(":checked") ? "" : unanswered;
  if (control.type === "range") return isUntouched(control) ? unanswered : "";
  const excess = lengthOf(control) - control.dataset.limit;
  if (excess > 0) return `This is too long. Please shorten it by ${excess}.`;
  return cleaned(control.value) ? "" : unanswered;
}

function checkBeforeSending(event) {
  const fields = all(".field");
  for (const field of fields) field.querySelector(".problem").textContent = problemWith(field);
  const first = fields.find(problemWith);
  if (!first) return;
  event.preventDefault();
  controlOf(first).focus({ preventScroll: true });
  first.scrollIntoView({ block: "center" });
}

function showCount(box) {
  const count = box.nextElementSibling;
  count.textContent = `${lengthOf(box)} of ${box.dataset.limit} characters`;
  count.classList.toggle("over", lengthOf(box) > box.dataset.limit);
}

// Call when a form has been drawn.
export function setUpForm() {
  all("[type=range]").forEach(setUpSlider);
  for (const box of all("textarea")) box.oninput = () => showCount(box);
  for (const field of all(".field")) {
    field.oninput = () => {
      if (!problemWith(field)) field.querySelector(".problem").textContent = "";
    };
  }
  one("[type=submit]").onclick = checkBeforeSending; // Enter in a field clicks it too.
}

// The `answers` that the server takes, from the form's values by name.
export function answersTo(asks, values) {
  return asks.map((ask, place) => {
    const value = values[`ask-${place}`];
    return ask.type === "text" ? cleaned(value) : Number(value);
  });
}

// The reverse: put answers back into their fields.
export function refill(answers) {
  const { elements } = one("form");
  answers.forEach((answer, place) => (elements[`ask-${place}`].value = answer));
  for (const control of all("textarea, [type=range]")) control.dispatchEvent(new Event("input"));
}
