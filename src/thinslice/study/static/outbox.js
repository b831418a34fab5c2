// Keeps an answer in the tab until the server has it, so that a reload while offline loses nothing.

import { call } from "./server.js";

const KEY = "unsent answer";

// Some browsers, as inside an app, have no storage. The study goes on without it.
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

// Another rater, or another study, may have a step of the same number.
function identity({ step, heading, media, transcript }) {
  return JSON.stringify([location.search, step, heading, media, transcript]);
}

export function forgetAnswer() {
  withStorage((storage) => storage.removeItem(KEY));
}

// Send the answer to a screen. Gives the next screen.
export async function sendAnswer(screen, answer) {
  withStorage((storage) => storage.setItem(KEY, JSON.stringify({ to: identity(screen), answer })));
  try {
    return await call(`steps/${screen.step}`, answer);
  } finally {
    forgetAnswer();
  }
}

// The screen that this browser is at, once any answer from before a reload is sent.
export async function resume() {
  const screen = await call("screen");
  const unsent = withStorage((storage) => JSON.parse(storage.getItem(KEY)));
  if (unsent?.to === identity(screen)) return sendAnswer(screen, unsent.answer);
  forgetAnswer();
  return screen;
}
