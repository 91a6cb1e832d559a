// Requests to the server's API. A refusal becomes an error in the page's words.

const NOT_ANSWERING = "The server is not answering. Check that it is still running.";
let probe = 0;

// Once it answers again, the message goes from wherever it was shown, and "answering" is sent.
function awaitServer() {
  probe ||= setInterval(async () => {
    if (!(await fetch("/healthz").catch(() => null))?.ok) return;
    clearInterval(probe);
    probe = 0;
    for (const box of document.querySelectorAll(".error")) {
      const said = box.textContent ?? "";
      if (said.includes(NOT_ANSWERING)) box.textContent = said.split(NOT_ANSWERING)[0].trim();
    }
    dispatchEvent(new Event("answering"));
  }, 2000);
}

/**
 * Throws an error that has the refusal's `status`, `code` and `facts`.
 * @param {string} path What follows `/api`.
 * @param {any} options As for `fetch`, or `{json}` to post that value.
 */
export async function request(path, options = {}) {
  if (options.json) {
    options = {
      ...options,
      method: "POST",
      body: JSON.stringify(options.json),
      headers: { "Content-Type": "application/json" },
    };
  }
  const response = await fetch(`/api${path}`, options).catch(() => {
    if (options.signal?.reason?.name !== "AbortError") awaitServer();
    throw new Error(NOT_ANSWERING);
  });
  if (response.ok) return response;
  if (response.status === 401 && path !== "/session") dispatchEvent(new Event("signedout"));
  const { detail, message, code, facts } = await response
    .json()
    .catch(() => ({ detail: `The server failed (${response.status}).` }));
  throw Object.assign(new Error(message ?? detail), {
    status: response.status,
    code,
    facts,
  });
}

/** As `request`, and gives the reply's JSON. */
export const api = async (path, options) => (await request(path, options)).json();

/** @param {string} name */
export const runPath = (name) => `/runs/${encodeURIComponent(name)}`;
