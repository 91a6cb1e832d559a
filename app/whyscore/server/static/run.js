// One run: its state, its three tabs, and the explanation that is open over them.
import { explanation } from "./explanation.js";
import { findings, forgetFindings } from "./findings.js";
import { isLive } from "./following.js";
import { labelling } from "./labelling.js";
import { list } from "./list.js";
import { errorBox, fill, h } from "./parts.js";
import { api, runPath } from "./requests.js";
import { go, link, params, watch } from "./router.js";
import { runState } from "./state.js";

/** @import { ServedStatus } from "api" */

const TABS = new Map([
  ["findings", { title: "Findings", build: findings }],
  ["explanations", { title: "Explanations", build: list }],
  ["label", { title: "Label", build: labelling }],
]);
const PROGRESS_EVERY_MS = 3000;

/** What the parts of the screen share. */
export class Run {
  #events = new EventTarget();
  #toldAt = 0;
  #told;
  /** Read its status at once. */
  refresh = async () => {};

  /** @param {ServedStatus} status What `GET /api/runs/{name}` gives. */
  constructor(status) {
    /** @type {string} */
    this.name = status.run;
    this.path = runPath(status.run);
    this.terms = status.terms;
    this.status = status;
    this.#told = this.progress;
  }

  /** Whether it is a list of rules, which has no explanations. */
  get isList() {
    return this.status.task === "map";
  }

  get isLive() {
    return [this.status, ...this.status.tasks].some(isLive);
  }

  /** A text that changes whenever the run moves on. */
  get progress() {
    const { state, items, scored, failed, calls, studied_at, tasks } = this.status;
    return JSON.stringify([state, items, scored, failed, calls, studied_at, tasks]);
  }

  /** @param {ServedStatus} status The latest that the server gave. */
  update(status) {
    this.status = status;
    const isSoon = Date.now() - this.#toldAt < PROGRESS_EVERY_MS;
    if (this.progress === this.#told || (this.isLive && isSoon)) return;
    this.#told = this.progress;
    this.#toldAt = Date.now();
    this.#events.dispatchEvent(new Event("progress"));
  }

  /** @param {(status: ServedStatus) => boolean} isSo */
  async until(isSo) {
    await this.refresh();
    while (!isSo(this.status)) {
      await new Promise((wake) => this.#events.addEventListener("progress", wake, { once: true }));
    }
  }

  /**
   * Call `listener` when the run has moved on: every few seconds, and when it ends.
   * @param {AbortSignal} signal
   * @param {() => void} listener
   */
  onProgress(signal, listener) {
    this.#events.addEventListener("progress", listener, { signal });
  }
}

/** @param {any} error */
const failure = (error) => fill(errorBox(), error.message);

/**
 * @param {Run} run
 * @param {AbortSignal} signal
 */
function tabs(run, signal) {
  const bar = h("nav", { class: "tabs", "aria-label": "Parts of the run" });
  const panel = h("div", { class: "stack" });
  for (const [tab, { title }] of TABS) {
    const href = link(run.path, { tab: tab === "findings" ? null : tab });
    bar.append(h("a", { href }, title));
  }
  let leaving = new AbortController();
  watch(["tab"], signal, async ({ tab }) => {
    leaving.abort();
    leaving = new AbortController();
    const open = AbortSignal.any([signal, leaving.signal]);
    const { title, build } = TABS.get(tab) ?? [...TABS.values()][0];
    for (const anchor of bar.children) {
      anchor.ariaCurrent = anchor.textContent === title ? "page" : null;
    }
    // New labels change the findings, and not the run's progress.
    if (tab === "label") forgetFindings(run);
    fill(panel);
    const built = await (async () => build(run, open))().catch(failure);
    if (!open.aborted) fill(panel, built);
  });
  return [!run.isList && bar, panel];
}

/**
 * Keep the explanation that the address names open, in a dialog.
 * @param {Run} run
 * @param {AbortSignal} signal
 */
function openItem(run, signal) {
  const close = () => go({ item: null, claim: null });
  const dialog = h("dialog", { "aria-label": "Explanation" });
  dialog.addEventListener("cancel", close);
  document.body.append(dialog);
  signal.addEventListener("abort", () => dialog.remove());
  let shown = "";
  async function draw({ item = "" }) {
    const before = shown;
    shown = item;
    if (!item) {
      dialog.close();
      document.getElementById(`item-${before}`)?.focus();
      return;
    }
    const content = await explanation(run, item, close, () => draw(params())).catch((error) =>
      h("div", { class: "stack" }, failure(error), h("button", { onclick: close }, "Close")),
    );
    if (shown !== item || signal.aborted) return;
    fill(dialog, content).showModal();
    document.getElementById(`claim-${params().claim}`)?.focus();
  }
  watch(["item"], signal, draw);
}

/**
 * @param {string} name
 * @param {AbortSignal} signal
 */
export async function runScreen(name, signal) {
  const run = new Run(await api(runPath(name)));
  if (signal.aborted) return [];
  if (params().report) {
    location.replace(`/api${run.path}/report`);
    return h("p", { class: "quiet" }, "Opening the report…");
  }
  openItem(run, signal);
  // The account of a task, such as asking another predictor, has a state and nothing else.
  return [runState(run, signal), (run.status.task === "score" || run.isList) && tabs(run, signal)];
}
