// Keeping what is shown of a run true: asking the server again, and naming the state.
import { h } from "./parts.js";
import { api } from "./requests.js";

/** @import { ServedStatus } from "api" */

const PATIENCE_MS = 15_000;

/**
 * Read `path()` every `everyMs` until `signal` aborts, and draw each answer.
 * @param {() => string} path
 * @param {number} everyMs
 * @param {AbortSignal} signal
 * @param {(answer: any) => void} draw
 * @param {(message: string) => void} lost Called in place of `draw` when no answer comes.
 * @returns {() => Promise<void>} Reads it at once. An older answer that comes later is dropped.
 */
export function follow(path, everyMs, signal, draw, lost) {
  let latest = 0;
  let timer = setTimeout(read, everyMs);
  async function read() {
    clearTimeout(timer);
    if (signal.aborted) return;
    const mine = ++latest;
    const waiting = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
    const answer = await api(path(), { signal: waiting }).catch((error) => error);
    if (mine !== latest || signal.aborted) return;
    timer = setTimeout(read, everyMs);
    if (answer instanceof Error) lost(`${answer.message} What is shown may be out of date.`);
    else draw(answer);
  }
  return read;
}

/** @param {{state: string}} status */
export const isLive = (status) => ["running", "queued"].includes(status.state);

/**
 * A run's state in a word or two, and the class that colours it.
 * @param {ServedStatus} status
 * @returns {[string, string]}
 */
export function stateOf(status) {
  if (status.pausing) return ["pausing", "held"];
  if (status.delay)
    return [status.delay.cause === "rate limit" ? "rate limited" : "waiting", "held"];
  if (status.state !== "finished") return [status.state, status.state];
  if (!status.scored) return ["nothing scored", "failed"];
  return status.failed ? ["finished, some failed", "held"] : ["finished", "finished"];
}

/** @param {[string, string]} state */
export const stateBadge = ([word, colour]) => h("span", { class: `badge ${colour}` }, word);

/** @type {[string, string]} */
export const UNKNOWN = ["unknown", ""];

/** @param {ServedStatus} status */
export const titleOf = (status) => (status.singles ? "Pasted explanations" : status.run);
