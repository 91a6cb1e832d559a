// The first screen: drop a file, confirm what it will take, or open a run.
import { action, api, badge, choice, dollars, duration, errorBox, field, figures, fill, h, pager, redraw, runPath, table, whole } from "./parts.js";

const ROLES = ["explanation", "formula", "description", "prediction", "prediction_score", "label", "id"];
const PAGE = 20;

function upload() {
  const error = errorBox();
  const found = h("div", { class: "stack", "aria-live": "polite" });
  const start = h("button", { class: "primary", hidden: true }, "Start scoring");
  const [role, column] = [choice(null, Object.fromEntries(ROLES.map((name) => [name, name]))), h("input", { size: 14 })];
  let chosen = {}, file, latest = 0;

  const send = (more) => {
    const body = new FormData();
    body.append("file", file);
    for (const [name, value] of [...new FormData(form), ...Object.entries(more)]) if (value) body.append(name, value);
    for (const pair of Object.entries(chosen)) body.append("column", pair.join("="));
    return api("/runs", { method: "POST", body });
  };

  async function preview() {
    const mine = ++latest;
    start.hidden = true;
    error.textContent = "";
    fill(found, h("p", { class: "quiet" }, `Reading ${file.name}…`));
    try {
      const seen = await send({ dry_run: "true" });
      if (mine !== latest) return;
      const range = (span, show) => (span ? [...new Set([show(span.low), show(span.high)])].join(" to ") : "unknown");
      const { items, calls, cached_calls, cost_usd, hours, warnings } = seen.estimate;
      fill(found,
        h("h2", {}, file.name),
        Object.keys(seen.columns).length > 0 && table(Object.keys(seen.columns), [Object.values(seen.columns)]),
        figures({ "Items to score": whole(items), "New calls": range(calls, whole), "Already cached": whole(cached_calls), Cost: range(cost_usd, dollars), Time: range(hours, (x) => duration(x * 3600)) }),
        h("p", { class: "quiet" }, `${seen.model} writes the rules, and ${seen.judge_model} judges them.`),
        seen.exists && h("p", { class: "note" }, `The run ${seen.run} exists. Starting brings it in line with this file.`),
        [...warnings, ...seen.notes].map((note) => h("p", { class: "note" }, note)));
      form.elements.name.placeholder = seen.run;
      start.hidden = false;
    } catch (failure) {
      if (mine !== latest) return;
      fill(found, h("h2", {}, file.name));
      error.textContent = failure.message;
    }
  }

  const assign = () => {
    if (column.value) chosen[role.value] = column.value;
    else delete chosen[role.value];
    column.value = "";
    preview();
  };
  const confirm = action(error, async () => {
    if (!start.hidden) location.hash = runPath((await send({ yes: "true" })).run);
  });
  const form = h("form", { class: "card", hidden: true, onsubmit: confirm },
    found, error,
    h("div", { class: "row fields" },
      field("Run name", h("input", { name: "name", onchange: preview }), { class: "grow" }),
      field("Pilot: items of each kind", h("input", { name: "sample", size: 16, placeholder: "all", title: "A number, or a size for each prediction/label cell: U/P=40,U/U=80", onchange: preview })),
      field("Encoding", h("input", { name: "encoding", size: 10, placeholder: "automatic", onchange: preview })),
      field("Spend at most ($)", h("input", { name: "max_cost", type: "number", min: 0, step: "any", placeholder: "no ceiling" })),
      start),
    h("details", {}, h("summary", {}, "Choose how the pilot is sampled"),
      h("div", { class: "row fields" },
        field("Rows of label U", h("select", { name: "matched", onchange: preview }, h("option", { value: "" }, "at random"), h("option", { value: "true" }, "matched to label P on score"))),
        field("Seed", h("input", { name: "seed", type: "number", min: 0, placeholder: "0", onchange: preview })))),
    h("details", {}, h("summary", {}, "Choose a column yourself"),
      h("div", { class: "row fields" }, field("Role", role), field("Column's header", column), h("button", { type: "button", onclick: assign }, "Use it"))));

  const picker = h("input", { type: "file", "aria-label": "File to score", onchange: () => {
    if (!picker.files[0]) return;
    [file, chosen, form.hidden] = [picker.files[0], {}, false];
    form.elements.encoding.value = "";
    picker.value = ""; // so that the same file can be dropped again once it is mended
    preview();
  } });
  const over = (state) => () => drop.classList.toggle("over", state);
  const drop = h("label", { class: "drop", ondragover: over(true), ondragleave: over(false), ondrop: over(false) },
    h("strong", {}, "Drop a file here, or choose one"),
    "CSV, Excel, JSON or Parquet, with explanations, descriptions or formulas. Nothing is spent until you confirm.",
    picker);
  return [drop, form];
}

export async function home(signal) {
  const list = h("section", { class: "card" });
  let offset = 0;
  async function load(from = offset) {
    const page = await api(`/runs?limit=${PAGE}&offset=${(offset = from)}`);
    const rows = page.runs.map((run) => [
      h("a", { href: `#${runPath(run.run)}`, id: `run-${run.run}` }, run.run), badge(run.state),
      `${whole(run.scored)} of ${whole(run.items)}`, whole(run.failed), dollars(run.cost_usd), run.judge_model, run.created_at.slice(0, 10),
    ]);
    redraw(list, h("h2", {}, "Runs"),
      rows.length ? table(["Run", "State", "Scored", "Failed", "Cost", "Judge", "Started"], rows) : h("p", { class: "quiet" }, "No runs yet. Drop a file above to start the first."),
      page.total > PAGE && pager(offset, PAGE, page, rows.length, load));
  }
  await load();
  const timer = setInterval(() => (signal.aborted ? clearInterval(timer) : load().catch(() => {})), 3000);
  return [h("h1", {}, "Should you believe the explanation?"), upload(), list];
}
