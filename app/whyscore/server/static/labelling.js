// A rater goes through a run's sampled rules. The server sends no score, and stores each label.

import { whole } from "./numbers.js";
import { errorBox, field, fill, h, redraw, show } from "./parts.js";
import { api, request } from "./requests.js";
import { go, link, params, watch } from "./router.js";

/** @typedef {import("./run.js").Run} Run */
/** @typedef {{id: number, rule: string, label: string | null}} Rule */

const USUAL_SIZE = "100";
const LABELS = new Map([
  ["t", "true"],
  ["f", "false"],
  ["u", "unsure"],
]);

/** @param {() => void} retry Called in place of a move when the address already has these values. */
function nameForm(retry) {
  const name = h("input", {
    required: true,
    maxlength: 100,
    pattern: ".*\\S.*",
    autocomplete: "name",
    value: localStorage.getItem("rater"),
  });
  const size = h("input", {
    type: "number",
    required: true,
    min: 1,
    max: 2000,
    value: params().size ?? localStorage.getItem("size") ?? USUAL_SIZE,
  });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    localStorage.setItem("rater", name.value.trim());
    localStorage.setItem("size", size.value);
    if (!go({ rater: name.value.trim(), size: size.value })) retry();
  }
  return h(
    "form",
    { class: "card", onsubmit },
    h("h2", {}, "Label rules"),
    h(
      "p",
      {},
      "Say of each rule whether it is true. You will not see the model's belief, so it cannot lead you. ",
      "Everyone gets the same rules, drawn at random. Each answer is saved at once. ",
      "To go on another day, give the same name.",
    ),
    h(
      "div",
      { class: "row fields" },
      field("Your name", name, { class: "grow" }),
      field("Rules to label", size),
      h("button", { class: "primary" }, "Start labelling"),
    ),
  );
}

/**
 * @param {Run} run
 * @param {string} rater
 * @param {Rule[]} rules
 * @param {AbortSignal} signal
 */
function ruleCard(run, rater, rules, signal) {
  const [error, buttons] = [errorBox(), h("div", { class: "row" })];
  const shown = h("div", { class: "stack", "aria-live": "polite" });
  /** The first rule from `start` on that has no label, or else the first of all, or else the end. */
  function unlabelled(start = 0) {
    const found = rules.findIndex((rule, n) => n >= start && !rule.label);
    if (found >= 0) return found;
    return start ? unlabelled() : rules.length;
  }
  let at = unlabelled();
  let saving = Promise.resolve();
  let unsaved = 0;

  /** @param {number} place */
  function move(place) {
    if (place < 0 || place > rules.length) return;
    at = place === rules.length ? unlabelled() : place;
    draw();
  }

  // The next rule shows at once. Labels are saved in turn, and one that is not comes back.
  /** @param {string} label */
  function give(label) {
    const [current, place] = [rules[at], at];
    if (!current) return;
    const [json, before] = [{ rater, id: current.id, rule: current.rule, label }, current.label];
    current.label = label;
    at = unlabelled(at + 1);
    unsaved += 1;
    fill(error);
    draw();
    saving = saving.then(async () => {
      await request(`${run.path}/labels`, { json }).catch((failure) => {
        [current.label, at] = [before, Math.min(at, place)];
        show(error, `That label was not saved. ${failure.message}`);
      });
      unsaved -= 1;
      draw();
    });
  }
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault(), { signal });

  function draw() {
    const current = rules[at];
    const done = rules.filter((rule) => rule.label).length;
    fill(
      shown,
      h("progress", { value: done, max: rules.length, "aria-label": "Rules labelled" }),
      h(
        "p",
        { class: "quiet" },
        current && `Rule ${whole(at + 1)} of ${whole(rules.length)}. `,
        `${whole(done)} labelled.`,
        unsaved > 0 && " Saving…",
        current?.label && ` You said: ${current.label}.`,
      ),
      current
        ? h("blockquote", { class: "rule-to-label" }, current.rule)
        : h("p", {}, "Every rule of this sample has your label. Thank you."),
    );
    const answers = [...LABELS].map(([key, label]) =>
      h(
        "button",
        {
          id: `label-${label}`,
          "aria-pressed": String(current?.label === label),
          onclick: () => give(label),
        },
        `${label[0].toUpperCase()}${label.slice(1)} (${key.toUpperCase()})`,
      ),
    );
    redraw(
      buttons,
      current && answers,
      h("span", { class: "grow" }),
      h("button", { id: "label-back", disabled: !at, onclick: () => move(at - 1) }, "Back (←)"),
      h("button", { id: "label-on", disabled: !current, onclick: () => move(at + 1) }, "Next (→)"),
    );
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const isTyping =
      event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
    // A key that is held down would label rules that nobody has read.
    if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const label = LABELS.get(event.key.toLowerCase());
    if (label) give(label);
    else if (["ArrowLeft", "Backspace", "b", "B"].includes(event.key)) move(at - 1);
    else if (event.key === "ArrowRight") move(at + 1);
    else return;
    event.preventDefault();
  }

  addEventListener("keydown", onKey, { signal });
  draw();
  const mine = `SELECT * FROM rule_labels WHERE run = '${run.name.replaceAll("'", "''")}'`;
  return h(
    "section",
    { class: "card" },
    h("h2", {}, `Is this rule true, ${rater}?`),
    shown,
    buttons,
    error,
    run.status.pending > 0 &&
      h(
        "p",
        { class: "note" },
        "The run is not finished, so its sample may still change. Your labels are kept.",
      ),
    h(
      "div",
      { class: "row" },
      h("a", { href: link(run.path, { tab: "label" }) }, "Stop, or change the name or number"),
      h("a", { href: link("/sql", { query: mine }) }, "See and download everyone's labels"),
    ),
  );
}

/**
 * @param {Run} run
 * @param {AbortSignal} signal Aborts when the tab is left.
 */
export async function labelling(run, signal) {
  const panel = h("div", { class: "stack" });
  let leaving = new AbortController();

  async function load() {
    const { rater, size = USUAL_SIZE, seed = "0" } = params();
    leaving.abort();
    leaving = new AbortController();
    const open = AbortSignal.any([signal, leaving.signal]);
    if (!rater) return fill(panel, nameForm(load));
    const query = new URLSearchParams({ rater, size, seed });
    const rules = await api(`${run.path}/labels?${query}`).catch((failure) => failure);
    if (open.aborted) return;
    if (rules instanceof Error) return fill(panel, fill(errorBox(), rules.message), nameForm(load));
    if (!rules.length) return fill(panel, h("p", { class: "card" }, "No rule is scored yet."));
    return fill(panel, ruleCard(run, rater, rules, open));
  }

  await watch(["rater", "size", "seed"], signal, load);
  return panel;
}
