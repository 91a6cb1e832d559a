// Starting a run. This is no <form>, so Enter in a box does nothing: only Start spends.

import { consentBoxes } from "./consent.js";
import { amountOf, dollars, whole } from "./numbers.js";
import { action, choice, errorBox, field, fill, h, redraw } from "./parts.js";
import { estimateOf, firstExplanation, firstRows, isWithin } from "./preview.js";
import { api, runPath } from "./requests.js";
import { link } from "./router.js";
import { sources, withFormulaHeader } from "./sources.js";

/** @typedef {import("./sources.js").Source} Source */

const TYPING_MS = 300;

/**
 * The files of the pilots that this tab started, by run. The server does not keep an upload.
 * @type {Map<string, Source>}
 */
const pilots = new Map();

/** @param {number | null} ceiling The server's. */
function settingsPanel(ceiling) {
  const inputs = {
    name: h("input"),
    sample: h("input", { size: 16, placeholder: "all" }),
    max_cost: h("input", { inputmode: "decimal", size: 10, placeholder: ceiling ?? "no ceiling" }),
    matched: choice(null, { "": "at random", true: "matched to label P on score" }),
    seed: h("input", { inputmode: "numeric", size: 10, placeholder: "0" }),
    encoding: h("input", { size: 10, placeholder: "automatic" }),
  };
  const panel = h(
    "div",
    { class: "stack" },
    h(
      "div",
      { class: "row fields" },
      field("Run name", inputs.name, { class: "grow" }),
      field("Pilot: rows of each kind", inputs.sample),
      field("Spend at most ($)", inputs.max_cost),
      field("Encoding", inputs.encoding),
    ),
    h(
      "p",
      { class: "quiet" },
      "A pilot scores a few rows of each kind, which is each pair of prediction and label. You can score the rest later.",
      ceiling != null && ` This server allows ${dollars(ceiling)} a run.`,
    ),
    h(
      "details",
      {},
      h("summary", {}, "Choose how the pilot is sampled"),
      h(
        "div",
        { class: "row fields" },
        field("Rows of label U", inputs.matched),
        field("Seed", inputs.seed),
      ),
    ),
  );
  return { panel, inputs };
}

/**
 * @param {any} failure
 * @param {any} limits
 */
function reworded(failure, limits) {
  const most = `This server takes up to ${whole(limits.max_upload_mb)} MB at once.`;
  return failure.status === 413 ? most : failure.message;
}

/**
 * @param {any} limits What `GET /api/limits` gives.
 * @param {any} [pilot] The status of a pilot whose other rows are to be scored.
 */
export function starter(limits, pilot) {
  const { panel, inputs } = settingsPanel(limits.max_cost);
  const [title, error] = [h("h2"), errorBox()];
  const content = h("div", { class: "stack" });
  const estimate = h("div", { class: "stack", "aria-live": "polite" });
  const reading = h("span", { class: "quiet", role: "status" });
  const consents = consentBoxes(changed);
  /** @type {Source | null} */
  let source = null;
  /** @type {Record<string, string>} The header that the user gave each role. "" is none. */
  let chosen = {};
  // The dry run that is on screen, and whether anything has been changed since it was asked for.
  let seen;
  let [isStale, latest, typing] = [false, 0, 0];

  /** @param {Record<string, string | number>} more */
  async function send(more) {
    const body = new FormData();
    for (const file of source?.files ?? []) body.append("file", file);
    for (const [name, input] of source?.single ? [] : Object.entries(inputs)) {
      const value = name === "max_cost" ? amountOf(input.value) : input.value.trim() || null;
      if (value != null) body.append(name, String(value));
    }
    for (const pair of Object.entries(chosen)) body.append("column", pair.join("="));
    for (const [name, value] of Object.entries({ free_name: true, ...consents.fields(), ...more }))
      body.append(name, String(value));
    return api("/runs", { method: "POST", body }).catch((failure) => {
      throw Object.assign(failure, { message: reworded(failure, limits) });
    });
  }

  /** @type {Parameters<typeof firstRows>[2]} */
  function choose(header, from, to) {
    for (const role of Object.keys(chosen)) if (chosen[role] === header) chosen[role] = "";
    if (from) chosen[from] ??= "";
    if (to) chosen[to] = header;
    preview();
  }

  // A list of formulas often has no header, and its first formula would be taken for one.
  function asFormulas(first) {
    const [file, ...others] = source?.files ?? [];
    const isList = !others.length && first.headers.length === 1 && !first.roles.formula;
    if (!isList || !/\.(txt|csv|tsv)$/i.test(file.name)) return null;
    const onclick = async () => {
      source = { files: [await withFormulaHeader(file)] };
      chosen = {};
      changed();
    };
    return h("p", {}, h("button", { onclick }, "Every line is a formula, the first too"));
  }

  /** @param {any} answer A dry run's answer, or the error that refused it. */
  function draw(answer) {
    const isRefused = answer instanceof Error;
    const failure = /** @type {any} */ (answer);
    seen = isRefused ? undefined : answer;
    const first = source?.single ? null : (seen ?? failure.facts)?.first_rows;
    // A refused setting says nothing about the rows, so they stay.
    if (seen || first) {
      redraw(
        content,
        first && firstRows(first, seen?.columns ?? first.roles, choose),
        seen ? firstExplanation(seen.first_explanation) : asFormulas(first),
      );
    }
    error.textContent = isRefused ? answer.message : "";
    fill(estimate, seen && estimateOf(seen));
    inputs.name.placeholder = seen?.run ?? "";
    if (seen) consents.draw(seen);
  }

  async function preview() {
    clearTimeout(typing);
    const mine = ++latest;
    isStale = true;
    reading.textContent = "Reading…";
    const answer = await send({ dry_run: "true" }).catch((failure) => failure);
    if (mine !== latest) return;
    isStale = false;
    reading.textContent = "";
    draw(answer);
  }

  function changed() {
    clearTimeout(typing);
    latest++;
    isStale = true;
    if (source) typing = setTimeout(preview, TYPING_MS);
  }

  /** @param {Source | null} given */
  function give(given) {
    if (!(given?.single && source?.single)) {
      seen = undefined;
      for (const part of [content, estimate, error]) fill(part);
      consents.clear();
    }
    source = given;
    chosen = { ...pilot?.pilot.column };
    inputs.encoding.value = pilot?.pilot.encoding ?? "";
    const [first, ...others] = source?.files ?? [];
    const named = others.length ? `${first.name} and ${whole(others.length)} more` : first?.name;
    title.textContent = source?.single ? "One explanation" : named;
    panel.hidden = Boolean(source?.single);
    card.hidden = !source;
    changed();
  }

  async function start() {
    const before = seen;
    // A click just after typing is kept, unless what it would now do is more than was shown.
    if (isStale || !seen) await preview();
    if (!source || !seen || isStale) return;
    if (!before || !isWithin(seen, before))
      throw new Error("Check the new estimate, and press Start again.");
    consents.check();
    const sent = source;
    reading.textContent = sent.single ? "Scoring…" : "Starting…";
    const asked = sent.single
      ? api("/score", { json: sent.single })
      : send({ yes: "true", most_removed: seen.changes.removed });
    const started = await asked.catch(async (failure) => {
      await preview(); // The run may have changed meanwhile.
      throw failure;
    });
    if (started.pilot) pilots.set(started.run, sent);
    const view = sent.single ? { tab: "explanations", item: started.item_id } : {};
    if (card.isConnected) location.hash = link(runPath(started.run), view);
  }

  panel.addEventListener("input", changed);
  const button = h("button", { class: "primary", onclick: action(error, start) }, "Start scoring");
  const card = h(
    "section",
    { class: "card starter", hidden: true },
    title,
    content,
    panel,
    estimate,
    consents.element,
    error,
    h("div", { class: "row" }, button, reading),
  );
  if (!pilot) return [sources(give), card];

  inputs.name.value = pilot.run;
  const kept = pilots.get(pilot.run);
  if (kept) give(kept);
  const again = kept
    ? ""
    : ` Give ${pilot.pilot.files.slice(0, 5).join(", ")} again, since the server keeps only the pilot's rows.`;
  const notice = h(
    "p",
    { class: "card" },
    `To score the rest of “${pilot.run}”, you pay only for the other rows.${again}`,
  );
  return [notice, sources(give), card];
}
