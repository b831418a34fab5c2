// The server says which screen comes next, so a reload or a restart goes on at the same one.

import * as markup from "./markup.js";
import { Refusal, call, preload } from "./server.js";

const REDIRECT_AFTER_MS = 4000;
const LONGEST_MS = 86_400_000;
const ENDINGS = {
  declined: () => ({ heading: "Thank you", text: "Nothing was stored. You can close this page." }),
  withdrawn: () => ({ heading: "You have withdrawn", text: "All of your answers are deleted." }),
  refused: ({ text }) => ({ heading: "The study cannot go on", text }),
  no_sound: () => ({
    heading: "This study needs sound",
    text: "The sound check was not passed, so the study ends here. Please return your submission.",
  }),
  finished: ({ code, receipt, redirect }) => ({
    heading: "Thank you",
    text: `Your answers are saved. ${redirect ? "You will be sent back in a moment. " : ""}Your completion code is:`,
    code,
    after: `To have your answers deleted later, give the researchers this receipt: ${receipt}`,
  }),
};

const display = document.getElementById("study");
const withdraw = document.getElementById("withdraw");
const jsPsych = initJsPsych({ display_element: display, use_webaudio: false, on_finish: () => end(screen) });

let screen, clipUrl, answer, onset, openedAt;
let request = () => call("screen");

const all = (selector) => [...display.querySelectorAll(selector)];
const when = (test, ...timeline) => ({ timeline, conditional_function: test });

function end(last) {
  display.innerHTML = markup.page(ENDINGS[last.kind](last));
  withdraw.hidden = !["finished", "no_sound"].includes(last.kind);
  if (last.redirect) setTimeout(() => withdraw.hidden || location.assign(last.redirect), REDIRECT_AFTER_MS);
}

async function nextScreen() {
  if (clipUrl) URL.revokeObjectURL(clipUrl);
  display.querySelector("#jspsych-content").innerHTML = '<p class="note waiting">Loading…</p>';
  try {
    screen = await request();
    clipUrl = screen.media && (await preload(screen.media));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    screen = { kind: "refused", text: error.message };
  }
  withdraw.hidden = screen.step === undefined;
  answer = {};
  request = () => call(`steps/${screen.step}`, answer);
  scrollTo(0, 0);
}

// No option can be chosen until the clip has played, or there has been time to read.
function present() {
  const options = all(".option");
  const open = () => {
    openedAt = performance.now();
    options.forEach((option) => (option.disabled = false));
  };
  options.forEach((option) => (option.disabled = true));
  onset = performance.now();
  if (!screen.player) {
    jsPsych.pluginAPI.setTimeout(open, 1000 * (screen.seconds ?? 0));
    return;
  }
  const [clip, play, played] = all("#clip, #play, #played");
  const [clock] = all("#clock");
  clip.onloadeddata = () => {
    play.disabled = false;
    play.focus();
  };
  clip.onerror = () => end({ kind: "refused", text: "This browser cannot play the clip." });
  clip.onplaying = () => {
    if (clip.played.length === 0 || clip.played.end(0) < 0.1) onset = performance.now();
    play.hidden = true;
  };
  clip.onpause = () => (play.hidden = clip.ended);
  clip.ontimeupdate = () => {
    played.value = clip.currentTime / clip.duration;
    if (clock) clock.textContent = `${clip.currentTime.toFixed(1)} s`; // Questions may name a time.
  };
  clip.oncontextmenu = (event) => event.preventDefault();
  clip.onended = open;
  play.onclick = () => clip.play();
  clip.src = clipUrl;
}

const sync = { type: jsPsychCallFunction, async: true, func: (done) => nextScreen().then(done) };

const consent = {
  type: jsPsychHtmlButtonResponse,
  stimulus: () => markup.page(screen),
  choices: ["I agree to take part", "I do not agree"],
  button_html: markup.numbered,
  button_layout: "flex",
  on_finish: ({ response }) => {
    request = response === 0 ? () => call("consent", { agree: true }) : () => ({ kind: "declined" });
  },
};

const notice = {
  type: jsPsychHtmlButtonResponse,
  stimulus: () => markup.page(screen),
  choices: ["Continue"],
  button_html: (label) => `<button class="primary">${label} <kbd>Enter</kbd></button>`,
  button_layout: "flex",
};

const choice = {
  type: jsPsychHtmlButtonResponse,
  stimulus: () => markup.question(screen),
  choices: () => screen.options,
  button_html: markup.numbered,
  button_layout: "flex",
  on_load: present,
  on_finish: ({ response }) => {
    const since = (time) => Math.min(Math.round(performance.now() - time), LONGEST_MS);
    answer = { choice: response, rt_ms: since(onset), decision_ms: since(openedAt) };
  },
};

const confidence = {
  type: jsPsychHtmlButtonResponse,
  stimulus: () => markup.question({
    heading: screen.heading,
    text: `You chose: ${screen.options[answer.choice]}`,
    question: "How sure are you?",
  }),
  choices: () => screen.confidence,
  button_html: markup.numbered,
  button_layout: "flex",
  on_finish: ({ response }) => (answer.confidence = response + 1),
};

const questionnaire = {
  type: jsPsychSurveyHtmlForm,
  preamble: () => markup.page(screen),
  html: () => markup.form(screen),
  on_load: () => all("input")[0].focus({ preventScroll: true }),
  on_finish: ({ response }) => (answer = response),
};

document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const focused = document.activeElement;
  // By its place too, as some layouts need Shift for a digit.
  const digit = /^[1-9]$/.test(event.key) ? event.key : /^Digit([1-9])$/.exec(event.code)?.[1];
  if (digit && focused.type === "radio") {
    const radio = focused.closest("fieldset").querySelectorAll("input")[digit - 1];
    radio?.click();
    radio?.focus();
  } else if (digit) {
    all(".option")[digit - 1]?.click();
  } else if (event.key === "Enter" && !focused.matches("button, input")) {
    all(".primary:not([hidden])")[0]?.click();
  }
});

withdraw.onclick = async () => {
  if (!confirm("Delete all of your answers, and leave the study?")) return;
  withdraw.hidden = true;
  screen = await call("withdraw", {});
  all("#clip")[0]?.pause();
  end(screen);
};

jsPsych.run([{
  timeline: [
    sync,
    when(() => screen.kind === "consent", consent),
    when(() => screen.kind === "instructions" || screen.kind === "ready", notice),
    when(() => "options" in screen, choice, when(() => "confidence" in screen, confidence)),
    when(() => screen.kind === "form", questionnaire),
  ],
  loop_function: () => !(screen.kind in ENDINGS),
}]);
