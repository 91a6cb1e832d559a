// An upload: its files, the roles and settings that the user chose, and the request for them.

import { amountOf, dollars, whole } from "./numbers.js";
import { choice, field, h } from "./parts.js";
import { api } from "./requests.js";

/** @import { Limits } from "api" */
/** @import { Source } from "./sources.js" */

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

export class Upload {
  /** @type {Source | null} */
  source = null;
  /** @type {Record<string, string>} The header that the user gave each role. "" is none. */
  chosen = {};

  /** @param {Limits} limits */
  constructor(limits) {
    this.limits = limits;
    const { panel, inputs } = settingsPanel(limits.max_cost);
    this.panel = panel;
    this.inputs = inputs;
  }

  get title() {
    const [first, ...others] = this.source?.files ?? [];
    if (this.source?.single) return "One explanation";
    return others.length ? `${first.name} and ${whole(others.length)} more` : first?.name;
  }

  /** Moves a header from one role to another. Either may be "". */
  choose(header, from, to) {
    const { chosen } = this;
    for (const role of Object.keys(chosen)) if (chosen[role] === header) chosen[role] = "";
    if (from) chosen[from] ??= "";
    if (to) chosen[to] = header;
  }

  /** @param {Record<string, unknown>} more */
  async send(more) {
    const body = new FormData();
    for (const file of this.source?.files ?? []) body.append("file", file);
    for (const [name, input] of this.source?.single ? [] : Object.entries(this.inputs)) {
      const value = name === "max_cost" ? amountOf(input.value) : input.value.trim() || null;
      if (value != null) body.append(name, String(value));
    }
    for (const pair of Object.entries(this.chosen)) body.append("column", pair.join("="));
    for (const [name, value] of Object.entries({ free_name: true, ...more }))
      body.append(name, String(value));
    return api("/runs", { method: "POST", body }).catch((failure) => {
      if (failure.status === 413)
        failure.message = `This server takes up to ${whole(this.limits.max_upload_mb)} MB at once.`;
      throw failure;
    });
  }
}
