// Plays a clip that is already in memory: once, or as often as the rater likes.

import { one } from "./display.js";

let loadedClip; // Kept, as jsPsych takes it off the page before the trial's end is told.

// Make the screen's Play button work. `onStart` and `onEnd` are called for the first playing only.
export function startPlayer({ url, mayReplay, onStart, onEnd, onFailure }) {
  const [clip, play, played, clock] = ["#clip", "#play", "#played", "#clock"].map(one);
  let hasStarted = false;
  let hasEnded = false;

  // iOS loads nothing before a gesture, and plays only during one. So Play waits for no event,
  // and nothing is awaited before `play()`. If that is refused, Play is still there to press. A
  // clip that is at fault goes to `onerror`.
  play.onclick = () => clip.play().catch(() => {});
  clip.onplay = () => {
    if (hasEnded && !mayReplay) clip.pause(); // A headset or a lock screen has a Play of its own.
  };
  clip.onplaying = () => {
    if (!hasStarted) onStart();
    hasStarted = true;
    play.hidden = true;
    one("#stage").scrollIntoView({ block: "nearest" }); // Only now does iOS know its height.
  };
  // A call or a locked screen pauses it, and the rater goes on from there.
  clip.onpause = () => {
    if (!clip.ended && !hasEnded) play.hidden = false;
  };
  clip.ontimeupdate = () => {
    played.value = clip.currentTime / clip.duration || 0;
    if (clock) clock.textContent = `${clip.currentTime.toFixed(1)} s`; // Questions may name a time.
  };
  clip.onended = () => {
    if (mayReplay) {
      play.querySelector("span").textContent = "Play again";
      play.hidden = false;
    } else {
      one("#rule").hidden = true;
    }
    if (!hasEnded) onEnd();
    hasEnded = true;
  };
  clip.onerror = onFailure;
  clip.oncontextmenu = (event) => event.preventDefault();
  clip.src = url;
  loadedClip = clip;
}

// Let go of the clip, if there is one. Phones have few decoders, and free them late.
export function stopPlayer() {
  if (!loadedClip) return;
  loadedClip.onerror = loadedClip.onplaying = loadedClip.onended = null;
  loadedClip.removeAttribute("src");
  loadedClip.load();
  loadedClip = null;
}
