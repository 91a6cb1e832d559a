// What an upload would do, asked again whenever the user changes it.

import { consentBoxes } from "./consent.js";
import { errorBox, fill, h, redraw, show } from "./parts.js";
import { estimateOf, firstExplanation, firstRows } from "./preview.js";

/** @import { FirstRows, Preview } from "api" */
/** @import { Upload } from "./upload.js" */

const TYPING_MS = 300;

export class DryRun {
  content = h("div", { class: "stack" });
  estimate = h("div", { class: "stack", "aria-live": "polite" });
  reading = h("span", { class: "quiet", role: "status" });
  error = errorBox();
  consents = consentBoxes(() => this.changed());
  /** @type {Preview | undefined} The answer that is on screen. */
  seen;
  // Whether anything has been changed since that was asked for.
  isStale = false;
  #latest = 0;
  #typing = 0;

  /** @param {Upload} upload */
  constructor(upload) {
    this.upload = upload;
  }

  clear() {
    this.seen = undefined;
    for (const part of [this.content, this.estimate, this.error]) fill(part);
    this.consents.clear();
  }

  changed() {
    this.#outdate();
    if (this.upload.source) this.#typing = setTimeout(() => this.ask(), TYPING_MS);
  }

  async ask() {
    const mine = this.#outdate();
    this.reading.textContent = "Reading…";
    const fields = { ...this.consents.fields(), dry_run: true };
    const answer = await this.upload.send(fields).catch((failure) => failure);
    if (mine !== this.#latest) return;
    this.isStale = false;
    this.reading.textContent = "";
    this.seen = answer instanceof Error ? undefined : answer;
    show(this.error, this.seen ? "" : answer.message);
    this.#draw(this.upload.source?.single ? null : (this.seen ?? answer.facts)?.first_rows);
  }

  #outdate() {
    clearTimeout(this.#typing);
    this.isStale = true;
    return ++this.#latest;
  }

  /** @param {FirstRows | null} first */
  #draw(first) {
    const { seen, upload } = this;
    const choose = (header, from, to) => {
      upload.choose(header, from, to);
      this.ask();
    };
    // A refused setting says nothing about the rows, so they stay.
    if (seen || first) {
      redraw(
        this.content,
        first && firstRows(first, seen?.columns ?? first.roles, choose),
        seen && firstExplanation(seen.first_explanation),
      );
    }
    fill(this.estimate, seen && estimateOf(seen));
    upload.inputs.name.placeholder = seen?.run ?? "";
    // A stored run keeps its own, unless another is typed.
    if (seen && !upload.inputs.max_cost.value)
      upload.inputs.max_cost.placeholder = String(seen.max_cost ?? "no ceiling");
    if (seen) this.consents.draw(seen);
  }
}
