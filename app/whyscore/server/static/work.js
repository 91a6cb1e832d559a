// The forms that set a study to work. The server says which there are, and what fields they have.

import { download } from "./download.js";
import { between, dollars, whole } from "./numbers.js";
import { action, errorBox, field, fill, folded, h, quiet } from "./parts.js";
import { firstRows } from "./preview.js";
import { api, runPath } from "./requests.js";
import { link } from "./router.js";

/** @import { Estimate, Field, Form } from "api" */

/** @typedef {import("./run.js").Run} Run */

/**
 * @param {Run} run
 * @param {Estimate} estimate
 */
function price(run, { calls, cost_usd }) {
  if (!calls.high) return "It needs no new calls, so it costs nothing.";
  const cost = cost_usd ? between(cost_usd, dollars) : "an unknown amount";
  const about = cost.startsWith("$") ? "about " : "";
  const { max_cost } = run.status;
  const ceiling = max_cost == null ? "" : ` The run's ceiling of ${dollars(max_cost)} holds.`;
  return `It takes ${between(calls, whole)} new calls, which cost ${about}${cost}.${ceiling}`;
}

/** @param {string} own The run that is not offered. */
function runMenu(own) {
  const menu = h("select", { name: "other", required: true });
  const option = (each) => each.run !== own && h("option", { value: each.run }, each.run);
  const none = h("option", { value: "" }, "There is no other run");
  api("/runs?limit=200").then(
    ({ runs }) => fill(menu, runs.length > 1 ? runs.map(option) : none),
    () => fill(menu, h("option", { value: "" }, "The runs could not be listed")),
  );
  return menu;
}

/**
 * @param {Field} asked
 * @param {string} run
 */
function control({ name, label, kind }, run) {
  if (name === "other") return field(label, runMenu(run));
  const type = kind === "files" ? "file" : kind;
  return field(label, h("input", { name, type, multiple: kind === "files", size: 14 }));
}

/**
 * Post a form. If that takes more calls than were agreed to, show the cost and ask first.
 * @param {(body: FormData) => Promise<any>} send
 * @param {FormData} body
 * @param {HTMLElement} status
 * @param {HTMLElement} error
 */
export async function post(send, body, status, error) {
  fill(status, "Working on it. A large set takes a few minutes.");
  try {
    await send(body);
    fill(status);
  } catch (failure) {
    fill(status);
    const calls = failure.facts?.estimate?.calls;
    if (!calls) throw failure;
    body.set("most_calls", String(Math.ceil(calls.high)));
    const onclick = action(error, () => post(send, body, status, error));
    fill(status, failure.message, " ", h("button", { type: "button", onclick }, "Go ahead"));
  }
}

/**
 * A file that is refused shows its first rows, so that its columns can be chosen.
 * @param {Omit<Form, "writes">} asked
 * @param {string} run
 * @param {(body: FormData) => Promise<any>} send
 * @param {boolean} isMain
 */
function formOf({ kind, button, about, fields }, run, send, isMain) {
  const [error, status] = [errorBox(), h("p", { role: "status" })];
  const refused = h("div", { class: "stack" });
  const encoding = field("Encoding", h("input", { name: "encoding", placeholder: "automatic" }));
  /** @type {Record<string, string>} */
  let chosen = {};

  function choose(header, from, to) {
    if (from) chosen[from] = "";
    if (to) chosen[to] = header;
    form.requestSubmit();
  }

  async function submit() {
    const body = new FormData();
    for (const [name, value] of new FormData(form)) {
      if (value instanceof File ? value.name : value.trim()) body.append(name, value);
    }
    for (const pair of Object.entries(chosen)) body.append("column", pair.join("="));
    body.set("kind", kind);
    await post(send, body, status, error).catch((failure) => {
      const first = failure.facts?.first_rows;
      if (first !== undefined)
        fill(refused, first && firstRows(first, first.roles, choose), encoding);
      throw failure;
    });
    fill(refused);
  }

  const controls = (isFolded) =>
    fields.filter((each) => each.is_folded === isFolded).map((each) => control(each, run));
  const more = controls(true);
  const form = h(
    "form",
    { class: "stack work", onsubmit: action(error, submit) },
    quiet(about, " ", h("span", { class: "price" })),
    h(
      "div",
      { class: "row fields" },
      controls(false),
      h("button", { class: isMain && "primary" }, button),
      more.length > 0 && folded("More choices", h("div", { class: "row fields" }, more)),
    ),
    status,
    error,
    refused,
  );
  form.addEventListener("change", (event) => {
    if (/** @type {any} */ (event.target).type === "file") chosen = {};
  });
  return form;
}

/**
 * A study's form. Call `setEstimate` when that comes: a press of the button then agrees to it.
 * @param {Run} run
 * @param {Form} asked
 * @param {boolean} isMain
 */
export function workForm(run, asked, isMain) {
  let agreed = 0;
  /** @param {FormData} body */
  async function send(body) {
    const options = { method: "POST", body };
    const { writes } = asked;
    if (writes)
      return download(`${run.name}-${writes}.csv`, `${run.path}/sheets/${writes}`, options);
    if (agreed && !body.has("most_calls")) body.set("most_calls", String(agreed));
    await api(`${run.path}/findings`, options);
    return run.refresh();
  }
  const element = formOf(asked, run.name, send, isMain);
  /** @param {Estimate} estimate */
  function setEstimate(estimate) {
    agreed = Math.ceil(estimate.calls.high);
    fill(/** @type {Element} */ (element.querySelector(".price")), price(run, estimate));
  }
  return { element, setEstimate };
}

/** The form that tests a list of rules, in a run of its own. */
export function rulesForm() {
  /** @type {[string, string, Field["kind"]][]} */
  const fields = [
    ["rules", "Rules", "file"],
    ["reference", "Labelled data", "files"],
    ["within", "Also compare within", "text"],
    ["cluster_by", "Not independent if they share", "text"],
    ["conditions", "Named conditions", "file"],
  ];
  const asked = {
    kind: "evidence",
    button: "Test the rules",
    about: "A rule on each line, or a table of rules and their SQL conditions.",
    fields: fields.map(([name, label, kind], n) => ({ name, label, kind, is_folded: n > 1 })),
  };
  async function send(body) {
    location.hash = link(runPath((await api("/rules", { method: "POST", body })).run));
  }
  return folded("Test your own list of rules", formOf(asked, "", send, true), { class: "card" });
}
