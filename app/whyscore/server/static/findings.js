// What a run found: the plain answers, and folded below them each study's figures and tables.
import { briefs } from "./briefs.js";
import { download } from "./download.js";
import { glossary } from "./glossary.js";
import { action, errorBox, fill, folded, h, quiet, table } from "./parts.js";
import { api } from "./requests.js";
import { go, link, linkWith, watch } from "./router.js";
import { workForm } from "./work.js";

/** @import { Area, Figure, Overview, Section, Table } from "api" */

/** @typedef {import("./run.js").Run} Run */

const EVERY_MS = 250;
const REACH = 14; // pixels from a point or a row's middle

// Kept while the run's screen is open, so that coming Back to the findings is instant.
/** @type {WeakMap<Run, {found?: Overview, progress?: string, open: Set<string>}>} */
const kept = new WeakMap();

/**
 * A view names a tab, or else something to open in this one.
 * @param {Run} run
 * @param {Record<string, any>} view
 */
const hrefOf = (run, view) => (view.tab ? link(run.path, view) : linkWith(view));

/**
 * A click leads to the nearest point or row, or lists those that it cannot tell apart.
 * @param {Run} run
 * @param {Figure} figure
 */
function figure(run, { name, caption, image, areas }) {
  const picture = h("img", { src: image, alt: `Figure: ${name.replaceAll("-", " ")}` });
  const several = h("div", { class: "several", role: "status" });
  /** @param {MouseEvent} event */
  function nearest({ clientX, clientY }) {
    const { left, top, width, height } = picture.getBoundingClientRect();
    /** @param {Area} area */
    const away = ({ x, y }) =>
      Math.hypot(x == null ? 0 : left + x * width - clientX, top + y * height - clientY);
    const near = areas.filter((each) => away(each) <= REACH).sort((a, b) => away(a) - away(b));
    return near.filter((each) => away(each) < away(near[0]) + 2);
  }
  picture.addEventListener("mousemove", (event) => {
    picture.title = nearest(event)[0]?.title ?? "";
  });
  picture.addEventListener("click", (event) => {
    const found = nearest(event);
    const links = found.map(({ title, view }) =>
      h("li", {}, h("a", { href: hrefOf(run, view) }, title)),
    );
    fill(
      several,
      found.length > 1 && [quiet(`${found.length} are at that place:`), h("ul", {}, links)],
    );
    if (found.length === 1) location.hash = hrefOf(run, found[0].view);
    else several.scrollIntoView({ block: "nearest" });
  });
  const save = h("a", { href: image, download: `${run.name}-${name}.svg` }, "Save as SVG");
  const hint =
    areas[0] && ` Click a ${areas[0].x == null ? "row" : "point"} to see what is behind it.`;
  return h(
    "figure",
    {},
    picture,
    several,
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
  const rows = table(
    part.columns,
    part.rows.map((row) => row.map(cell)),
  );
  if (part.anchor) return folded(part.title, rows, { id: part.anchor });
  return [part.title && h("h3", {}, part.title), rows];
}

/**
 * One study. Its forms are made once, so that a file that was chosen stays.
 * @param {Run} run
 * @param {Section} section
 * @param {Set<string>} open The ids of what is unfolded.
 */
function study(run, { kind, title, has_run, briefs, answers = [], parts = [], forms = [] }, open) {
  const fold = (id, summary, content, name = "") => {
    const ontoggle = () => (element.open ? open.add(id) : open.delete(id));
    const element = folded(summary, content, { id, class: name, open: open.has(id), ontoggle });
    return element;
  };
  const isOpen = briefs.some((each) => !each.verdict);
  const [main, ...others] = forms.map((form, n) => workForm(run, form, !n && !has_run));
  const href = link(run.path, { tab: "label" });
  const first = h(
    "div",
    { class: "stack" },
    kind === "calibrate"
      ? h(
          "p",
          { class: "quiet" },
          h("a", { href }, "Label some rules"),
          " to check it against your own judgement. That is free.",
        )
      : main?.element,
  );
  const plots = h("div", { class: "plots" });
  const tables = parts.map((part) => paragraphOrTable(run, part));
  const rest = h(
    "div",
    { class: "stack" },
    others.map((each) => each.element),
  );
  const content = h(
    "div",
    { class: "stack" },
    answers.map(
      ({ answer, question }, n) => answer && [n > 0 && h("h3", {}, question), h("p", {}, answer)],
    ),
    plots,
    tables.length > 0 && fold(`tables-${kind}`, "Tables", h("div", { class: "stack" }, tables)),
    !isOpen && (has_run && main ? folded("Run it again", first) : first),
    rest,
  );
  const summary = [h("h2", {}, title), " ", answers[0]?.question];
  let drawn = "";
  return {
    first,
    card:
      (has_run || !isOpen || others.length > 0) &&
      fold(`finding-${kind}`, summary, content, "card finding"),
    /** @param {Section} later Figures and estimates come after the rest. */
    update({ figures = [], estimate, obstacle }) {
      if (figures.length && JSON.stringify(figures) !== drawn) {
        drawn = JSON.stringify(figures);
        fill(
          plots,
          figures.map((each) => figure(run, each)),
        );
      }
      if (estimate) main.setEstimate(estimate);
      const offer =
        others.length > 0 && h("a", { href: linkWith({ open: `finding-${kind}` }) }, "Other ways");
      if (obstacle) fill(first, quiet(obstacle, " ", offer));
      else if (estimate && !first.contains(main.element)) fill(first, main.element);
    },
  };
}

/** @param {string | undefined} id */
function reveal(id) {
  const target = id && document.getElementById(id);
  if (!target) return;
  for (
    let box = target.closest("details");
    box;
    box = box.parentElement?.closest("details") ?? null
  )
    box.open = true;
  target.scrollIntoView();
  go({ open: null }, { replace: true });
}

/**
 * @param {Run} run
 * @param {AbortSignal} signal Aborts when the tab is left.
 */
export function findings(run, signal) {
  const [status, error] = [h("span", { class: "quiet grow", role: "status" }), errorBox()];
  const [answers, cards] = [h("div"), h("div", { class: "stack" })];
  const update = h("button", { hidden: true, onclick: () => load() }, "Update");
  const memory = kept.get(run) ?? { open: new Set() };
  kept.set(run, memory);
  /** @type {Map<string, ReturnType<typeof study>>} By what each was made from. */
  let studies = new Map();
  let [loading, loadedAt, drawn] = [new AbortController(), run.progress, ""];
  let [isWhole, isEmpty] = [false, false];

  /** @param {Overview} found */
  function draw({ introduction, notices, footnote, sections, is_whole = false }) {
    const keyOf = ({ figures, estimate, obstacle, ...rest }) => JSON.stringify(rest);
    const keys = sections.map((each) => keyOf(/** @type {any} */ (each)));
    const known = sections.map((each, n) => studies.get(keys[n]) ?? study(run, each, memory.open));
    studies = new Map(known.map((each, n) => [keys[n], each]));
    for (const [n, each] of known.entries()) each.update(sections[n]);
    isWhole = is_whole;
    // Drawing the same again would lose the keyboard's place.
    const now = JSON.stringify([introduction, notices, footnote, keys]);
    if (now === drawn) return;
    drawn = now;
    fill(
      answers,
      quiet(introduction),
      notices.map((notice) => h("p", { class: "note" }, notice)),
      briefs(sections, (section) => known[sections.indexOf(section)].first),
      footnote && h("p", { class: "quiet footnote" }, footnote),
    );
    fill(
      cards,
      known.map((each, n) => sections[n].has_run != null && each.card),
    );
  }

  // The server has the first answers long before the last figure.
  /** @param {AbortSignal} until */
  async function drawParts(until) {
    while (!until.aborted && !isWhole) {
      const last = await api(`${run.path}/findings?last=true`).catch(() => null);
      if (last && !until.aborted) draw(last);
      await new Promise((wake) => setTimeout(wake, EVERY_MS));
    }
  }

  async function load() {
    loading.abort();
    const mine = new AbortController();
    loading = mine;
    const until = AbortSignal.any([signal, mine.signal]);
    [loadedAt, memory.found, error.textContent, update.hidden] = [
      run.progress,
      undefined,
      "",
      true,
    ];
    isEmpty = !run.status.scored && !run.isList;
    if (isEmpty) {
      status.textContent = "Nothing is scored, so there are no findings yet.";
      return;
    }
    status.textContent = "Working out the findings…";
    isWhole = false;
    drawParts(until);
    const found = await api(`${run.path}/findings`, { signal: until }).catch((failure) => failure);
    if (until.aborted) return;
    mine.abort();
    status.textContent = "";
    if (found instanceof Error) error.textContent = found.message;
    else draw(Object.assign(memory, { found, progress: loadedAt }).found);
    update.hidden = !error.textContent && !run.isLive;
  }

  // They take seconds to work out, so they follow a live run only on request.
  run.onProgress(signal, () => {
    if (loadedAt === run.progress) return;
    if (isEmpty || !run.isLive) load();
    else update.hidden = !run.status.pending;
  });
  addEventListener("answering", () => memory.found || load(), { signal });
  if (memory.found && memory.progress === loadedAt) draw(memory.found);
  else load();
  watch(["open"], signal, ({ open }) => setTimeout(reveal, 0, open));

  const report = `${run.path}/report`;
  const save = action(error, () => download(`${run.name}-report.html`, report));
  const top = h(
    "div",
    { class: "row" },
    h("h2", {}, run.isList ? "Do these rules hold?" : "Can I trust these explanations?"),
    status,
    update,
    h("a", { href: `/api${report}`, target: "_blank" }, "Open the report"),
    h("button", { class: "link", onclick: save }, "Download the report"),
  );
  return [h("section", { class: "card first" }, top, error, answers), cards, glossary(run)];
}

/**
 * Have the findings worked out afresh when they are next shown.
 * @param {Run} run
 */
export function forgetFindings(run) {
  kept.delete(run);
}
