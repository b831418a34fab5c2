// The study's loop: ask the server for a screen, show it, and send its answer.
// The server says which screen comes next, so a reload or a restart goes on at the same one.

import { all, display, one, settle, showLoading } from "./display.js";
import { endingFor, isEnding, showEnding, showFooter } from "./endings.js";
import { questionnaireFields, ratingFields } from "./fields.js";
import { answersTo, refill, setUpForm } from "./form.js";
import { onKeyDown } from "./keys.js";
import * as markup from "./markup.js";
import { resume, sendAnswer } from "./outbox.js";
import { startPlayer, stopPlayer } from "./player.js";
import { call, preload } from "./server.js";

const LONGEST_MS = 86_400_000; // The server takes no time over a day.
const CLIP_IS_GONE = [404, 410];
const ANSWER_IS_INVALID = [413, 422];

const jsPsych = initJsPsych({
  display_element: display,
  use_webaudio: false,
  on_trial_finish: stopPlayer,
  on_finish: () => showEnding(screen),
});

let screen; // As the server sent it.
let clipUrl; // Its clip, in memory.
let answer; // To that screen, as the server takes it.
let startedAt; // When the clip began to play, or the text was shown.
let openedAt; // When it could first be answered.
let request = resume; // Gives the next screen.

// Send the answer, and give the next screen. Ratings that the server turns down come back to be
// corrected, without another viewing.
async function send() {
  try {
    return await sendAnswer(screen, answer);
  } catch (error) {
    if (!answer.answers || !ANSWER_IS_INVALID.includes(error.status)) throw error;
    return { ...screen, notice: error.message, rejected: answer };
  }
}

// Fetch a screen's clip. If it is gone, the server has moved on to another screen.
async function withClip(next) {
  try {
    clipUrl = next.media && (await preload(next.media));
    return next;
  } catch (error) {
    if (!CLIP_IS_GONE.includes(error.status)) throw error;
    const instead = await call("screen");
    if (instead.media === next.media) throw error;
    return withClip(instead);
  }
}

// Leave the last screen, and get the next with its clip.
async function fetchScreen() {
  if (clipUrl) URL.revokeObjectURL(clipUrl);
  showLoading();
  screen = await request().then(withClip).catch(endingFor);
  showFooter(screen);
  answer = {};
  request = send;
}

// The server checks the file. If it sends the same step again, the fault is this browser's.
function afterFailedClip() {
  request = async () => {
    const next = await call("screen");
    return next.step === screen.step ? { kind: "unplayable" } : next;
  };
  jsPsych.finishTrial({ failed: true });
}

// Show a trial, and call `open` once its clip has played or there has been time to read.
function present(open) {
  const settled = settle();
  const onStart = () => (startedAt = performance.now());
  const onEnd = () => {
    openedAt = performance.now();
    open();
  };
  if (screen.player) {
    startPlayer({ url: clipUrl, mayReplay: screen.replay, onStart, onEnd, onFailure: afterFailedClip });
  } else {
    onStart();
    jsPsych.pluginAPI.setTimeout(() => settled.then(onEnd), 1000 * (screen.seconds ?? 0));
  }
}

// How long an answer took: from the clip's start, and from its end.
function times() {
  const since = (time) => Math.min(Math.round(performance.now() - time), LONGEST_MS);
  return { rt_ms: since(startedAt), decision_ms: since(openedAt) };
}

const buttons = { type: jsPsychHtmlButtonResponse, button_html: markup.numbered, button_layout: "flex" };

const consent = {
  ...buttons,
  stimulus: () => markup.page(screen),
  choices: ["I agree to take part", "I do not agree"],
  on_load: settle,
  on_finish: ({ response }) => {
    const agrees = response === 0;
    request = async () => (agrees ? call("consent", { agree: true }) : { kind: "declined" });
  },
};

const notice = {
  ...buttons,
  stimulus: () => markup.page(screen),
  choices: ["Continue"],
  button_html: (label) => markup.primary(label),
  on_load: settle,
};

const choice = {
  ...buttons,
  stimulus: () => markup.choiceTrial(screen),
  choices: () => screen.options,
  on_load: () => {
    const options = all(".option");
    for (const option of options) option.disabled = true;
    present(() => {
      for (const option of options) option.disabled = false;
      if (screen.player) options.at(-1).scrollIntoView({ block: "nearest" });
    });
  },
  on_finish: ({ response, failed }) => {
    if (!failed) answer = { choice: response, ...times() };
  },
};

const confidence = {
  ...buttons,
  stimulus: () => markup.choiceTrial({
    heading: screen.heading,
    text: `You chose: ${screen.options[answer.choice]}`,
    question: "How sure are you?",
  }),
  choices: () => screen.confidence,
  on_load: settle,
  on_finish: ({ response }) => (answer.confidence = response + 1),
};

// The fields take the place of their preview when the clip ends. Under a text they wait, disabled.
function presentRatings() {
  const form = one("form");
  const controls = all("input, textarea");
  for (const control of controls) control.disabled = true;
  form.hidden = Boolean(screen.player);
  present(() => {
    for (const control of controls) control.disabled = false;
    if (!screen.player) return;
    form.hidden = false;
    one("#preview").hidden = true;
    controls[0].focus({ preventScroll: true });
    one("#stage").scrollIntoView();
  });
}

const ratings = {
  type: jsPsychSurveyHtmlForm,
  preamble: () => markup.ratingTrial(screen),
  html: () => ratingFields(screen),
  on_load: () => {
    setUpForm();
    if (screen.rejected) {
      refill(screen.rejected.answers);
      settle();
    } else {
      presentRatings();
    }
  },
  on_finish: ({ response, failed }) => {
    if (!failed) answer = { answers: answersTo(screen.asks, response), ...times() };
  },
};

const questionnaire = {
  type: jsPsychSurveyHtmlForm,
  preamble: () => markup.page(screen),
  html: () => questionnaireFields(screen),
  on_load: () => {
    setUpForm();
    settle();
  },
  on_finish: ({ response }) => (answer = response),
};

const when = (test, ...timeline) => ({ timeline, conditional_function: test });

// Each round fetches a screen, and runs the trials that it calls for.
const loop = {
  timeline: [
    { type: jsPsychCallFunction, async: true, func: (done) => fetchScreen().then(done) },
    when(() => screen.kind === "consent", consent),
    when(() => screen.kind === "instructions" || screen.kind === "ready", notice),
    when(() => "options" in screen, choice),
    when(() => "confidence" in screen && "choice" in answer, confidence),
    when(() => "asks" in screen, ratings),
    when(() => screen.kind === "form", questionnaire),
  ],
  loop_function: () => !isEnding(screen),
};

// The newest features that the page relies on.
const isSupported = "inert" in HTMLElement.prototype && "timeout" in AbortSignal;
if (isSupported) {
  document.addEventListener("keydown", onKeyDown);
  display.replaceChildren(); // jsPsych would leave the page's first note there.
  jsPsych.run([loop]);
} else {
  showEnding({ kind: "too_old" });
}
