// What a run found: for each analysis its answers, its figures and, folded, its tables.
import { download } from "./download.js";
import { glossary } from "./glossary.js";
import { action, errorBox, fill, h, table } from "./parts.js";
import { api } from "./requests.js";
import { link, linkWith } from "./router.js";
import { finishWork, rankForm, workForm } from "./work.js";

/** @import { Overview, Section, Table } from "api" */

/** @typedef {import("./run.js").Run} Run */

// Kept while the run's screen is open, so that coming Back to the findings is instant.
/** @type {WeakMap<Run, {found: Overview, progress: string, open: Set<string>}>} */
const kept = new WeakMap();

/**
 * A view names a tab, or an explanation to open over this one.
 * @param {Run} run
 * @param {Record<string, any>} view
 */
const hrefOf = (run, view) => (view.tab ? link(run.path, view) : linkWith(view));

/**
 * A point or row of a figure, for the mouse. The keyboard has the same links in the tables.
 * @param {Run} run
 */
function area(run, { title, view, x, y }) {
  const anchor = h("a", {
    class: x == null ? "band" : "spot",
    href: hrefOf(run, view),
    title,
    tabindex: -1,
    "aria-hidden": "true",
  });
  anchor.style.top = `${100 * y}%`;
  if (x != null) anchor.style.left = `${100 * x}%`;
  return anchor;
}

/** @param {Run} run */
function figure(run, { name, caption, image, areas }) {
  const picture = h("img", { src: image, alt: `Figure: ${name.replaceAll("-", " ")}` });
  const spots = areas.map((each) => area(run, each));
  const save = h("a", { href: image, download: `${run.name}-${name}.svg` }, "Save as SVG");
  const hint =
    areas.length > 0 && ` Click a ${areas[0].x == null ? "row" : "point"} to see its claims.`;
  return h(
    "figure",
    {},
    h("div", { class: "picture" }, picture, spots),
    h("figcaption", { class: "quiet" }, caption, hint, " ", save),
  );
}

/**
 * @param {Run} run
 * @param {string | Table} part
 */
function paragraphOrTable(run, part) {
  if (typeof part === "string") return h("p", {}, part);
  const cell = (each) => (each.view ? h("a", { href: hrefOf(run, each.view) }, each.text) : each);
  const rows = part.rows.map((row) => row.map(cell));
  return [part.title && h("h3", {}, part.title), table(part.columns, rows)];
}

/**
 * @param {Run} run
 * @param {Section} section
 * @param {Set<string>} open The kinds whose tables are unfolded.
 * @param {HTMLElement | undefined} controls
 */
function card(run, section, open, controls) {
  const { kind, title, has_run, answers, figures, parts } = section;
  const said = answers.map(({ question, answer }) => [
    h("h3", {}, question),
    answer && h("p", {}, answer),
  ]);
  const drawn = figures.map((each) => figure(run, each));
  const tables = parts.map((part) => paragraphOrTable(run, part));
  const folded = h(
    "details",
    { open: open.has(kind), ontoggle: () => (folded.open ? open.add(kind) : open.delete(kind)) },
    h("summary", {}, "Tables and details"),
    h("div", { class: "stack" }, tables),
  );
  const again = () => h("details", {}, h("summary", {}, "Run it again"), controls);
  return h(
    "section",
    { class: "card finding", id: `finding-${kind}` },
    h("h2", {}, title),
    said,
    !has_run && controls,
    drawn.length > 0 && h("div", { class: "plots" }, drawn),
    tables.length > 0 && folded,
    has_run && kind === "evidence" && rankForm(run),
    has_run && controls && again(),
  );
}

/** @param {Run} run */
function reportButtons(run) {
  const error = errorBox();
  const path = `${run.path}/report`;
  const save = action(error, () => download(`${run.name}-report.html`, path));
  const buttons = [
    h("a", { class: "button", href: `/api${path}`, target: "_blank" }, "Open the report"),
    h("button", { onclick: save }, "Download the report"),
  ];
  return { buttons, error };
}

/**
 * @param {Run} run
 * @param {AbortSignal} signal Aborts when the tab is left.
 */
export function findings(run, signal) {
  const status = h("p", { class: "quiet grow", role: "status" });
  const cards = h("div", { class: "stack" });
  const update = h("button", { hidden: true, onclick: () => load() }, "Update");
  const { buttons, error } = reportButtons(run);
  const open = kept.get(run)?.open ?? new Set();
  let latest = 0;
  let loadedAt = run.progress;
  let drawn = "";
  let hasNoScores = false;

  function draw({ notices, sections }) {
    // Drawing the same again would lose the keyboard's place, and a chosen file.
    const now = JSON.stringify([notices, sections]);
    if (now === drawn) return;
    drawn = now;
    const notes = notices.map((notice) => h("p", { class: "note" }, notice));
    const all = sections.map((each) => card(run, each, open, workForm(run, each, signal, load)));
    fill(cards, notes, all);
  }

  // What the server last worked out, to look at while it works.
  async function drawLast() {
    const last = await api(`${run.path}/findings?last=true`).catch(() => null);
    if (last && !cards.hasChildNodes()) draw(last);
  }

  async function load() {
    const mine = ++latest;
    const progress = run.progress;
    loadedAt = progress;
    kept.delete(run);
    error.textContent = "";
    update.hidden = true;
    hasNoScores = !run.status.scored && !run.isList;
    if (hasNoScores) {
      status.textContent = "Nothing is scored, so there are no findings yet.";
      return;
    }
    if (!cards.hasChildNodes()) await drawLast();
    status.textContent = cards.hasChildNodes()
      ? "Bringing these findings up to date…"
      : "Working out the findings…";
    await finishWork(run).catch((failure) => fill(error, failure.message));
    try {
      const found = await api(`${run.path}/findings`);
      if (mine !== latest) return;
      kept.set(run, { found, progress, open });
      if (!signal.aborted) draw(found);
    } catch (failure) {
      if (mine !== latest) return;
      fill(cards);
      drawn = "";
      error.textContent = failure.message;
    }
    status.textContent = "";
    update.hidden = !error.textContent && !run.isLive;
  }

  // They take seconds to work out, so they follow a live run only on request.
  run.onProgress(signal, () => {
    if (loadedAt === run.progress) return;
    if (hasNoScores || !run.isLive) load();
    else if (run.status.pending) update.hidden = false;
  });
  const before = kept.get(run);
  if (before?.progress === loadedAt) draw(before.found);
  else load();
  return [h("div", { class: "row" }, status, update, buttons), error, cards, glossary(run.terms)];
}

/**
 * Have the findings worked out afresh when they are next shown.
 * @param {Run} run
 */
export function forgetFindings(run) {
  kept.delete(run);
}
