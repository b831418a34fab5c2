// The screens that the study stops at, and the footer's two ways to leave it.

import { display, one, settle } from "./display.js";
import * as markup from "./markup.js";
import { forgetAnswer } from "./outbox.js";
import { stopPlayer } from "./player.js";
import { Refusal, call } from "./server.js";

const asSent = (screen) => screen;
const TRY_AGAIN = { label: "Try again", action: () => location.reload() };

// What each one says. A `button` has a label, and an action.
const ENDINGS = {
  full: asSent,
  nothing_found: asSent,
  declined: () => ({ heading: "Thank you", text: "Nothing was stored. You can close this page." }),
  withdrawing: () => ({
    heading: "Withdrawing",
    text: "Your answers are not deleted yet. Keep this page open until it says that they are.",
  }),
  withdrawn: () => ({ heading: "You have withdrawn", text: "All of your answers are deleted." }),
  stopped: ({ text }) => ({ heading: "The study cannot go on", text, button: TRY_AGAIN }),
  too_old: () => ({
    heading: "This browser is too old for the study",
    text: "Please update it, or open the same link in another.",
  }),
  unplayable: () => ({
    heading: "This browser could not play the clip",
    text: "Your answers so far are saved. Check that speakers or headphones are connected. " +
      "If it fails again, please tell the researchers.",
    button: TRY_AGAIN,
  }),
  no_sound: () => ({
    heading: "This study needs sound",
    text: "The sound check was not passed, so the study ends here. If you came from a site such " +
      "as Prolific, please return your submission there.",
  }),
  finished: ({ code, receipt, redirect }) => ({
    heading: "Thank you",
    text: `Your answers are saved. ${redirect ? "Press Finish to go back. " : ""}Your completion code is:`,
    code,
    after: "To have your answers deleted later, give the researchers " +
      (code === receipt ? "this code." : `this receipt: ${receipt}`),
    button: redirect && { label: "Finish", action: () => location.assign(redirect) },
  }),
};
const ENDINGS_WITH_DATA = ["finished", "no_sound", "unplayable"];

const withdraw = document.getElementById("withdraw");
const begin = document.getElementById("begin");

export const isEnding = (screen) => screen.kind in ENDINGS;

// Offer to withdraw where there are answers, and to begin anew where the server allows it.
export function showFooter(screen) {
  const hasJoined = "step" in screen || ENDINGS_WITH_DATA.includes(screen.kind);
  withdraw.hidden = !hasJoined;
  begin.hidden = !screen.may_begin_anew;
}

export function showEnding(screen) {
  const { button, ...words } = ENDINGS[screen.kind](screen);
  stopPlayer();
  display.innerHTML = markup.page(words) + (button ? markup.primary(button.label) : "");
  if (button) one(".primary").onclick = button.action;
  showFooter(screen);
  settle();
}

// The ending for a request that failed. Anything but the server's refusal is a fault of this page.
export function endingFor(error) {
  if (error instanceof Refusal) return { kind: "stopped", text: error.message };
  reportError(error);
  return { kind: "stopped", text: "Something went wrong in this page. Your earlier answers are saved." };
}

withdraw.onclick = async () => {
  if (!confirm("Delete all of your answers, and leave the study?")) return;
  forgetAnswer();
  showEnding({ kind: "withdrawing" });
  showEnding(await call("withdraw", {}).catch(endingFor));
};

begin.onclick = () => {
  const warning = "Begin as a new person? The answers given so far are kept, but this browser " +
    "can no longer go on with them or withdraw them.";
  if (!confirm(warning)) return;
  forgetAnswer();
  call("begin", {}).then(() => location.reload(), (error) => showEnding(endingFor(error)));
};
