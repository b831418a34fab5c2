// Requests that are repeated until the server has answered. Repeating any of them is safe.

const TOO_EARLY = 425;
const TOO_MANY = 429;
const CALL_MS = 15_000;
const CLIP_MS = 300_000;
const RETRY_MS = 500; // It grows by this with each try.
const LONGEST_RETRY_MS = 3000;
const KEEP_OPEN = "Keep this page open: it will go on by itself.";
const OFFLINE = `The connection is down. ${KEEP_OPEN}`;
const SERVER_DOWN = `The study's server is not working just now. ${KEEP_OPEN}`;

const trouble = document.getElementById("trouble");
let newest = 0; // Counts the requests.

// The server's final no, with its sentence for the rater.
export class Refusal extends Error {
  constructor(status, message) {
    super(message ?? `The server refused this (${status}). Reload the page.`);
    this.status = status;
  }
}

// One try. It gives `value`, `refusal`, or else what to tell the rater until the next.
async function attempt(url, options, read) {
  try {
    const response = await fetch(url + location.search, options);
    const { ok, status } = response;
    if (ok) return { value: await read(response) };
    if (status === TOO_EARLY) return { waitingFor: "" };
    const { error } = await response.json().catch(() => ({})); // A proxy's error has no JSON.
    if (status < 500 && status !== TOO_MANY) return { refusal: new Refusal(status, error) };
    return { waitingFor: error ?? SERVER_DOWN };
  } catch {
    return { waitingFor: OFFLINE };
  }
}

// Try until there is an answer. A newer request, such as a withdrawal, ends an older one, whose
// caller then waits for ever.
async function persist(url, options, read, timeoutMs) {
  const number = ++newest;
  for (let tries = 1; number === newest; tries++) {
    const signal = AbortSignal.timeout(timeoutMs);
    const { value, refusal, waitingFor } = await attempt(url, { ...options, signal }, read);
    if (number !== newest) break;
    trouble.hidden = !waitingFor;
    if (refusal) throw refusal;
    if (value) return value;
    if (trouble.textContent !== waitingFor) trouble.textContent = waitingFor; // Spoken once.
    const pause = Math.min(RETRY_MS * tries, LONGEST_RETRY_MS);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
  return new Promise(() => {});
}

// GET a route of the API or, with a body, POST to it.
export function call(route, body) {
  const sending = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  return persist(`api/${route}`, sending, (response) => response.json(), CALL_MS);
}

// Fetch a whole clip, so that a slow line cannot stall it while it plays. Gives its local URL.
export async function preload(url) {
  return URL.createObjectURL(await persist(url, {}, (response) => response.blob(), CLIP_MS));
}
