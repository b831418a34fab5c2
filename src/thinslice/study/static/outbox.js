// Keeps an answer in the tab until the server has it, so that a reload while offline loses nothing.

import { call } from "./server.js";

const KEY = "unsent answer";

// Another rater, or another study, may have a step of the same number.
function identity({ step, heading, media, transcript }) {
  return JSON.stringify([location.search, step, heading, media, transcript]);
}

export function forgetAnswer() {
  sessionStorage.removeItem(KEY);
}

// Send the answer to a screen. Gives the next screen.
export async function sendAnswer(screen, answer) {
  sessionStorage.setItem(KEY, JSON.stringify({ to: identity(screen), answer }));
  try {
    return await call(`steps/${screen.step}`, answer);
  } finally {
    forgetAnswer();
  }
}

// The screen that this browser is at, once any answer from before a reload is sent.
export async function resume() {
  const screen = await call("screen");
  if (screen.step === undefined) return screen;
  const unsent = JSON.parse(sessionStorage.getItem(KEY));
  if (unsent?.to === identity(screen)) return sendAnswer(screen, unsent.answer);
  forgetAnswer();
  return screen;
}
