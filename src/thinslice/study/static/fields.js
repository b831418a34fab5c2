// The HTML of a form's fields: a rating trial's questions, and a questionnaire's items.

import { escaped, labelled } from "./markup.js";

const KEYS_NOTE = '<p class="note keys">Tab moves between questions, and a number or the arrows choose.</p>';

function field(name, question, control) {
  return `<fieldset class="field">
    <legend id="${name}-question">${escaped(question)}</legend>
    <p class="problem" id="${name}-problem" role="alert"></p>${control}
  </fieldset>`;
}

// `digit` is the key that chooses it, if there is one.
function radio(name, value, digit, content) {
  const input = `<input type="radio" name="${name}" value="${escaped(value)}" data-digit="${digit}">`;
  return `<label>${input}<span>${content}</span></label>`;
}

function choice(name, { options }) {
  const radios = options.map(({ text, definition }, place) => {
    const explained = definition ? ` <span class="definition">${escaped(definition)}</span>` : "";
    return radio(name, place, place + 1, escaped(text) + explained);
  });
  return `<div class="categories">${radios.join("")}</div>`;
}

// What the numbers mean: the two ends, under the ends, and then any others.
function meanings(name, { low, high, anchors }) {
  const lines = Object.entries(anchors)
    .sort(([number], [other]) => number - other)
    .map(([number, label]) => `<li>${escaped(number)} = ${escaped(label)}</li>`);
  return `<div class="meanings" id="${name}-meanings">
    <span>${escaped(low)}</span><span>${escaped(high)}</span><ul>${lines.join("")}</ul>
  </div>`;
}

function likert(name, ask) {
  const { first, last, low, high, anchors } = ask;
  const labels = { [first]: low, [last]: high, ...anchors };
  const hasDigits = first >= 0 && last <= 9; // Or typing 10 would choose 0, and -2 would choose 2.
  const radios = [];
  for (let number = first; number <= last; number++) {
    const spoken = `<span class="spoken"> ${escaped(labels[number] ?? "")}</span>`;
    radios.push(radio(name, number, hasDigits ? number : "", number + spoken));
  }
  return `<div class="points">${radios.join("")}</div>${meanings(name, ask)}`;
}

function slider(name, ask) {
  const { first, last, low, high } = ask;
  const ends = { ...ask, low: labelled(first, low), high: labelled(last, high) };
  return `<div class="slider untouched">
    <span class="reading" aria-hidden="true">Tap or click the line</span>
    <input type="range" name="${name}" min="${first}" max="${last}" aria-valuetext="No answer yet"
      aria-labelledby="${name}-question" aria-describedby="${name}-meanings">
  </div>${meanings(name, ends)}`;
}

// No `maxlength`, which would cut a pasted text without a word.
function text(name, { max_length: limit }) {
  return `<textarea name="${name}" rows="4" data-limit="${limit}"
    aria-labelledby="${name}-question" aria-describedby="${name}-count"></textarea>
    <p class="note count" id="${name}-count">0 of ${limit} characters</p>`;
}

const CONTROLS = { choice, likert, slider, text };

// A field for each question of a rating trial, named by its place.
export function ratingFields({ asks }) {
  const fields = asks.map((ask, place) => {
    const name = `ask-${place}`;
    return field(name, ask.question, CONTROLS[ask.type](name, ask));
  });
  return KEYS_NOTE + fields.join("");
}

// A questionnaire item's options, each a value and a label. The last one declines to answer.
// If the others' labels are their numbers, as in "1 Very poorly" and "2", they make a scale.
function itemControl(name, options) {
  const radios = options.map(([value, label], place) => radio(name, value, place + 1, escaped(label)));
  const points = options.slice(0, -1);
  const isScale = points.every(([value, label]) => label.split(" ")[0] === value);
  if (!isScale) return `<div class="labels">${radios.join("")}</div>`;
  const wordsOf = ([value, label]) => label.slice(value.length).trim();
  const [low, high] = [points[0], points.at(-1)].map(wordsOf);
  const scale = likert(name, { first: 1, last: points.length, low, high, anchors: {} });
  return `${scale}<div class="decline">${radios.at(-1)}</div>`;
}

// A field for each item, named by its column.
export function questionnaireFields({ items }) {
  const fields = items.map(({ column, text, options }) => {
    const name = escaped(column);
    return field(name, text, itemControl(name, options));
  });
  return KEYS_NOTE + fields.join("");
}
