// The keyboard's shortcuts: a number chooses, and Enter goes on.

import { all, display, one } from "./display.js";

// By the key's place too, as some layouts need Shift for a digit.
function digitOf({ key, code }) {
  return /^\d$/.test(key) ? key : /^Digit(\d)$/.exec(code)?.[1];
}

// Choose in the field that has the focus, or in the first, or among a forced choice's options.
function choose(digit) {
  const field = document.activeElement.closest(".field") ?? one(".field");
  const radio = field?.querySelector(`[data-digit="${digit}"]`);
  (radio ?? all(".option")[digit - 1])?.click();
  radio?.focus();
}

export function onKeyDown(event) {
  const focused = document.activeElement;
  if (focused.matches("textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.repeat || display.inert) {
    // A held key would otherwise press whatever has the focus, again and again.
    if (event.key === "Enter" || event.key === " ") event.preventDefault();
    return;
  }
  const digit = digitOf(event);
  if (digit) {
    choose(digit);
  } else if (event.key === "Enter" && !focused.matches("button, input")) {
    one(".primary:not([hidden])")?.click();
  }
}
