// The button of an analysis that has work to do first, with what it would cost.

import { download } from "./download.js";
import { between, dollars, whole } from "./numbers.js";
import { action, errorBox, field, fill, h } from "./parts.js";
import { api, runPath } from "./requests.js";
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
const FIELDS = { evidence: evidenceFields, comparisons: otherRunField, calibrate: labellingLink };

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

const picker = (name, more = {}) => h("input", { type: "file", name, ...more });

/** @param {Run} [run] Without one, the fields are for a new list of rules. */
function evidenceFields(run) {
  const rest = run ? " (if none, the last set, or else the run’s own items)" : "";
  return [
    field(`Labelled data${rest}`, picker("reference", { multiple: true, required: !run })),
    h(
      "details",
      {},
      h("summary", {}, "More choices"),
      h(
        "div",
        { class: "row fields" },
        field("Column of labels", h("input", { name: "label" })),
        field("Also compare within", h("input", { name: "within" })),
        field("Not independent if they share", h("input", { name: "cluster_by" })),
        field("Ask about only this many rules", h("input", { name: "sample", type: "number" })),
        field("Your map of rules to conditions", picker("map")),
        field("Your named conditions (TOML)", picker("conditions")),
      ),
    ),
  ];
}

/** @param {HTMLFormElement} form Its empty fields are left out. */
function filled(form) {
  const body = new FormData();
  for (const [name, value] of new FormData(form)) {
    if (value instanceof File ? value.name : value.trim()) body.append(name, value);
  }
  return body;
}

/**
 * Post a form. If that takes more calls than were agreed to, show the cost and ask first.
 * @param {string} path
 * @param {FormData} body
 * @param {HTMLElement} status
 * @param {HTMLElement} error
 * @param {(reply: any) => void} then
 */
async function post(path, body, status, error, then) {
  fill(status, "Working on it. A large set takes a few minutes.");
  try {
    const reply = await api(path, { method: "POST", body });
    fill(status);
    then(reply);
  } catch (failure) {
    fill(status);
    const calls = failure.facts?.estimate?.calls;
    if (!calls) throw failure;
    body.set("most_calls", String(Math.ceil(calls.high)));
    const onclick = action(error, () => post(path, body, status, error, then));
    fill(status, failure.message, " ", h("button", { type: "button", onclick }, "Go ahead"));
  }
}

/** The form that tests a list of rules, in a run of its own. */
export function rulesForm() {
  const [error, status] = [errorBox(), h("p", { role: "status" })];
  function open({ run, done }) {
    const body = filled(form);
    for (const name of ["rules", "reference", "map", "conditions"]) body.delete(name);
    body.set("kind", "evidence");
    if (!done) unfinished.set(run, { body });
    location.hash = link(runPath(run));
  }
  const form = h(
    "form",
    {
      class: "stack",
      onsubmit: action(error, () => post("/rules", filled(form), status, error, open)),
    },
    h(
      "p",
      { class: "quiet" },
      "A rule on each line, or a table of rules and their SQL conditions.",
    ),
    h(
      "div",
      { class: "row fields" },
      field("Rules", picker("rules", { required: true })),
      evidenceFields(),
      h("button", { class: "primary" }, "Test the rules"),
    ),
    status,
    error,
  );
  return h("details", { class: "card" }, h("summary", {}, "Test your own list of rules"), form);
}

/** @param {Run} run */
export function rankForm(run) {
  const error = errorBox();
  const save = () =>
    download(`${run.name}-ranking.csv`, `${run.path}/ranking`, {
      method: "POST",
      body: filled(form),
    });
  const form = h(
    "form",
    { class: "row fields", onsubmit: action(error, save) },
    field("Candidates", picker("rank", { multiple: true, required: true })),
    h("button", {}, "Download their ranking"),
  );
  return h("details", {}, h("summary", {}, "Rank candidates by these rules"), form, error);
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

  function send() {
    const [body, { calls }] = [filled(form), run.status];
    body.set("kind", kind === "comparisons" ? "compare" : kind);
    if (estimate?.calls.high) body.set("most_calls", String(Math.ceil(estimate.calls.high)));
    return post(`${run.path}/findings`, body, status, error, ({ done }) => {
      // Only a press of the button agrees to spend.
      body.delete("most_calls");
      if (!done && kind === "evidence") unfinished.set(run.name, { body });
      if (signal.aborted) return;
      // A few calls may have been made before this reply came.
      if (done || (run.status.state === "finished" && run.status.calls > calls)) reload();
      else fill(form, h("p", { class: "quiet" }, "Its calls are being made, as shown above."));
    });
  }

  const form = h(
    "form",
    { class: "stack", onsubmit: action(error, send) },
    h("p", { class: "quiet" }, about, estimate && ` ${price(run, estimate)}`),
    h("div", { class: "row fields" }, FIELDS[kind]?.(run), start),
    status,
    error,
  );
  return form;
}
