// The button of an analysis that has work to do first, with what it would cost.

import { between, dollars, whole } from "./numbers.js";
import { action, errorBox, field, fill, h } from "./parts.js";
import { api } from "./requests.js";
import { link } from "./router.js";

/** @import { Section } from "api" */

/** @typedef {import("./run.js").Run} Run */

const WORK = {
  evidence: {
    button: "Test the reasons",
    about: "Each reason is checked against its own item, and against the labelled data.",
  },
  controls: {
    button: "Run the controls",
    about:
      "The judge is given made-up rules and reworded ones, to show whether its belief " +
      "means anything.",
  },
  themes: {
    button: "Find the themes",
    about: "The rules are grouped by topic. That costs nothing.",
  },
  comparisons: {
    button: "Compare",
    about: "This run is set against another on the items that they share. That costs nothing.",
  },
  calibrate: {
    button: "Check the judge",
    about: "The judge's beliefs are set against the labels that people gave. That costs nothing.",
  },
};
const FIELDS = { evidence: referenceField, comparisons: otherRunField, calibrate: labellingLink };

// For each run, the request to repeat once its calls have been made.
/** @type {Map<string, {body: FormData, reply?: Promise<any>}>} */
const unfinished = new Map();

/**
 * Testing the reasons has a second half, which is free and needs the replies to the first.
 * @param {Run} run
 */
export async function finishWork(run) {
  const rest = unfinished.get(run.name);
  if (!rest || run.status.state !== "finished") return;
  rest.reply ??= api(`${run.path}/findings`, { method: "POST", body: rest.body });
  await rest.reply.finally(() => unfinished.delete(run.name));
}

/** @param {Run} run */
function price(run, { calls, cost_usd }) {
  if (!calls.high) return "It needs no new calls, so it costs nothing.";
  const cost = cost_usd ? between(cost_usd, dollars) : "an unknown amount";
  const about = cost.startsWith("$") ? "about " : "";
  const { max_cost } = run.status;
  const ceiling = max_cost == null ? "" : ` The run's ceiling of ${dollars(max_cost)} holds.`;
  return `It takes ${between(calls, whole)} new calls, which cost ${about}${cost}.${ceiling}`;
}

/** @param {Run} run */
function otherRunField(run) {
  const menu = h("select", { name: "other", required: true });
  const option = (each) => each.run !== run.name && h("option", { value: each.run }, each.run);
  const none = h("option", { value: "" }, "There is no other run");
  api("/runs?limit=200").then(
    ({ runs }) => fill(menu, runs.length > 1 ? runs.map(option) : none),
    () => fill(menu, h("option", { value: "" }, "The runs could not be listed")),
  );
  return field("Other run", menu);
}

function referenceField() {
  const picker = h("input", { type: "file", name: "reference" });
  return field(
    "A larger labelled set to test against (if none, the last one, or else the run’s own items)",
    picker,
  );
}

/** @param {Run} run */
function labellingLink(run) {
  const href = link(run.path, { tab: "label" });
  return h("a", { class: "button", href }, "Label some rules");
}

/**
 * @param {Run} run
 * @param {Section} section
 * @param {AbortSignal} signal
 * @param {() => void} reload Called when there is a new result to show.
 */
export function workForm(run, { kind, estimate, obstacle }, signal, reload) {
  if (!(kind in WORK)) return;
  const { button, about } = WORK[kind];
  if (obstacle) return h("p", { class: "quiet" }, `${about} ${obstacle}`);

  const error = errorBox();
  const status = h("p", { class: "quiet", role: "status" });
  const start = h("button", { class: "primary" }, button);

  /** @param {FormData} body */
  async function send(body) {
    const { calls } = run.status;
    status.textContent = "Working on it. A large run takes a few minutes.";
    try {
      const { done } = await api(`${run.path}/findings`, { method: "POST", body });
      // Only a press of the button agrees to spend.
      body.delete("most_calls");
      if (!done && kind === "evidence") unfinished.set(run.name, { body });
      if (signal.aborted) return;
      // A few calls may have been made before this reply came.
      if (done || (run.status.state === "finished" && run.status.calls > calls)) reload();
      else fill(form, h("p", { class: "quiet" }, "Its calls are being made, as shown above."));
    } catch (failure) {
      if (failure.code !== "needs_approval") throw failure;
      // The estimate on screen is out of date.
      reload();
    } finally {
      status.textContent = "";
    }
  }

  function asked() {
    const body = new FormData(form);
    const reference = body.get("reference");
    if (reference instanceof File && !reference.name) body.delete("reference");
    body.set("kind", kind === "comparisons" ? "compare" : kind);
    if (estimate?.calls.high) body.set("most_calls", String(Math.ceil(estimate.calls.high)));
    return body;
  }

  const form = h(
    "form",
    { class: "stack", onsubmit: action(error, () => send(asked())) },
    h("p", { class: "quiet" }, about, estimate && ` ${price(run, estimate)}`),
    h("div", { class: "row fields" }, FIELDS[kind]?.(run), start),
    status,
    error,
  );
  return form;
}
