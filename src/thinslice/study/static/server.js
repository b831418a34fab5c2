// Requests that are repeated until the server has answered. Repeating any of them is safe.

const TOO_EARLY = 425;
const TOO_MANY = 429;
const trouble = document.getElementById("trouble");

export class Refusal extends Error {}

async function persist(attempt, timeoutMs) {
  for (let tries = 1; ; tries++) {
    let status = 0;
    try {
      const result = await attempt(AbortSignal.timeout(timeoutMs));
      if (result.isDone) {
        trouble.hidden = true;
        if (result.error) throw new Refusal(result.error);
        return result.value;
      }
      status = result.status;
    } catch (error) {
      if (error instanceof Refusal) throw error;
    }
    trouble.textContent = "The connection is down. Keep this page open: it will go on by itself.";
    trouble.hidden = status === TOO_EARLY;
    await new Promise((resolve) => setTimeout(resolve, Math.min(500 * tries, 3000)));
  }
}

async function outcome(response, read) {
  const { ok, status } = response;
  if (ok) return { isDone: true, value: await read(response) };
  if (status >= 500 || status === TOO_EARLY || status === TOO_MANY) return { status };
  const { error } = await response.json().catch(() => ({}));
  return { isDone: true, error: error ?? `The server refused this (${status}). Reload the page.` };
}

export function call(route, body) {
  const sending = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  return persist(async (signal) => {
    const response = await fetch(`api/${route}${location.search}`, { signal, ...sending });
    return outcome(response, (whole) => whole.json());
  }, 15_000);
}

// The whole clip, so that a slow line cannot stall it while it plays.
export function preload(url) {
  return persist(async (signal) => {
    return outcome(await fetch(url + location.search, { signal }), async (whole) => URL.createObjectURL(await whole.blob()));
  }, 300_000);
}
