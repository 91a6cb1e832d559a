// One run: its progress, and its explanations.
import { openExplanation } from "./explanation.js";
import { action, api, badge, belief, choice, dollars, duration, errorBox, field, figures, fill, h, inPageWords, pager, redraw, request, runPath, table, whole } from "./parts.js";

const PAGE = 25;
const SORTS = { Score: "prediction_score", Claims: "n_claims", "Mean belief": "mean_p", "Weakest claim": "min_p" };
const isLive = (status) => ["running", "queued"].includes(status.state);

// A task with a name of its own has its own costs too. The others' costs are in the run's.
function taskLine(task, run) {
  const counts = ["scored", "failed", "pending"].filter((name) => task[name]).map((name) => `${whole(task[name])} ${name}`);
  const isApart = task.name !== run;
  return `${isApart ? task.name : task.task}: ${[task.state, ...counts, ...(isApart ? [dollars(task.cost_usd)] : [])].join(", ")}.`;
}

function explanations(path, terms) {
  const classes = { P: terms.classes[0], U: terms.classes[1] };
  const noun = terms.noun[0].toUpperCase() + terms.noun.slice(1);
  const [error, results] = [errorBox(), h("div", { class: "stack" })];
  const view = { offset: 0, sort: "input", order: "asc" };
  let latest = 0, typing;

  async function load(change = {}) {
    const mine = ++latest;
    const filters = [...new FormData(form)].filter(([, value]) => value);
    const query = new URLSearchParams([...Object.entries({ ...Object.assign(view, change), limit: PAGE }), ...filters]);
    const page = await api(`${path}/items?${query}`).catch((failure) => void (error.textContent = failure.message));
    if (!page || mine !== latest) return;
    error.textContent = "";
    const head = [noun, "Predicted", "Score", "Label", "Claims", "Mean belief", "Weakest claim", "Status"].map((name, n) => {
      const sort = n ? SORTS[name] : "formula";
      const order = view.sort === sort && view.order === "asc" ? "desc" : "asc";
      const state = view.sort === sort && { asc: "ascending", desc: "descending" }[view.order];
      return sort ? h("th", { scope: "col", "aria-sort": state }, h("button", { class: "link", id: `sort-${sort}`, onclick: () => load({ sort, order, offset: 0 }) }, name)) : name;
    });
    const rows = page.items.map((item) => [
      h("button", { class: "link", id: `item-${item.item_id}`, onclick: action(error, () => openExplanation(path, item.item_id, terms)) }, (item.formula ?? item.item_id).slice(0, 60)),
      classes[item.prediction], item.prediction_score?.toFixed(3), classes[item.label], item.n_claims, belief(item.mean_p), belief(item.min_p), [badge(item.status), " ", item.reason],
    ]);
    redraw(results, rows.length ? [table(head, rows), pager(view.offset, PAGE, page, rows.length, (offset) => load({ offset }))] : h("p", { class: "quiet" }, "No explanation matches. Clear the search or a filter."));
  }

  const anyClass = { "": "any", ...classes };
  const changed = () => {
    clearTimeout(typing);
    typing = setTimeout(() => load({ offset: 0 }), 200);
  };
  const form = h("form", { class: "row fields", role: "search", oninput: changed, onsubmit: (event) => event.preventDefault() },
    field("Search", h("input", { name: "q", type: "search", maxlength: 200, placeholder: `${terms.noun === "compound" ? "Formula, id" : "Id"} or words of the explanation` }), { class: "grow" }),
    field("Predicted", choice("prediction", anyClass)), field("Label", choice("label", anyClass)),
    field("Status", choice("status", { "": "any", scored: "scored", failed: "failed", pending: "pending" })));
  return [h("section", { class: "card" }, form, error, results), load];
}

function downloads(path) {
  const error = errorBox();
  const download = action(error, async () => {
    const asked = new URLSearchParams(new FormData(form));
    const href = URL.createObjectURL(await (await request(`${path}/export?${asked}`)).blob());
    h("a", { href, download: `${decodeURIComponent(path.split("/")[2])}-${asked.get("level")}.${asked.get("format")}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  const form = h("form", { class: "row fields", onsubmit: download },
    field("One row for each", choice("level", { claims: "claim", explanations: "explanation" })),
    field("Format", choice("format", { csv: "CSV", xlsx: "Excel", parquet: "Parquet", jsonl: "JSON Lines" })),
    h("button", {}, "Download"), h("span", { class: "grow" }),
    h("a", { class: "button", href: `/api${path}/report`, target: "_blank" }, "Open the report"));
  return h("section", { class: "card" }, form, error);
}

export async function run(name, signal) {
  const path = runPath(name);
  const [error, state, progress] = [errorBox(), h("span", { class: "grow", role: "status" }), h("div", { class: "stack" })];
  const opened = await api(path);
  const [list, reload] = explanations(path, opened.terms);
  const ceiling = h("input", { type: "number", min: 0, step: "any", "aria-label": "New ceiling in dollars", placeholder: "New ceiling ($)" });
  let status, events, first, reloadedAt = 0;

  const resume = (retry_failed) => async () => {
    const json = { retry_failed, max_cost: ceiling.value ? Number(ceiling.value) : null };
    follow(await api(`${path}/resume`, { json }).catch((failure) => {
      if (failure.code !== "needs_approval") throw failure;
      return confirm(`${failure.facts.summary} Go ahead?`) ? api(`${path}/resume`, { json: { ...json, yes: true } }) : status;
    }));
  };
  const toggle = h("button", { class: "primary", onclick: action(error, async () => (isLive(status) ? follow(await api(`${path}/pause`, { method: "POST" })) : resume(false)())) });
  const retry = h("button", { onclick: action(error, resume(true)) }, "Retry failed");

  function draw(now) {
    const done = now.scored + now.failed;
    if (now.state !== status?.state) fill(state, badge(now.state));
    status = now;
    first ??= { done, time: Date.now() };
    const left = isLive(now) && done > first.done && duration((now.pending * (Date.now() - first.time)) / 1000 / (done - first.done));
    toggle.textContent = isLive(now) ? "Pause" : "Resume";
    toggle.hidden = now.state === "finished";
    retry.hidden = isLive(now) || !now.failed;
    ceiling.hidden = now.state !== "stopped" || now.max_cost == null;
    fill(progress,
      h("progress", { value: done, max: now.items, "aria-label": "Items done" }),
      figures({ Scored: whole(now.scored), Failed: whole(now.failed), Pending: whole(now.pending), Calls: whole(now.calls),
        Spent: dollars(now.cost_usd) + (now.max_cost == null ? "" : ` of ${dollars(now.max_cost)}`), ...(now.set_aside_usd > 0 && { "Set aside": dollars(now.set_aside_usd) }), ...(left && { "Time left": left }) }),
      Object.entries(now.failures).map(([reason, n]) => h("p", { class: "note" }, `${whole(n)} failed: ${reason}`)),
      now.tasks.map((task) => h("p", { class: "quiet" }, taskLine(task, now.run))),
      now.warnings.map((warning) => h("p", { class: "note" }, inPageWords(warning))),
      now.stop_message && h("p", { class: "error" }, inPageWords(now.stop_message)),
      h("p", { class: "quiet" }, `Rules by ${now.model}, judged by ${now.judge_model}. Started ${now.created_at.slice(0, 10)}.`));
    if (!isLive(now)) events?.close();
    if (!isLive(now) || (Date.now() - reloadedAt > 3000 && !document.querySelector("dialog"))) {
      reloadedAt = Date.now();
      reload();
    }
  }

  function follow(now) {
    events?.close();
    first = null;
    draw(now);
    if (!isLive(now) || signal.aborted) return;
    events = new EventSource(`/api${path}/events`);
    events.onopen = () => (error.textContent = "");
    events.onmessage = (event) => draw(JSON.parse(event.data));
    events.onerror = () => (error.textContent = "The server is not answering. The run goes on when it is back.");
  }

  signal.addEventListener("abort", () => events?.close());
  follow(opened);
  return [h("section", { class: "card" }, h("div", { class: "row" }, h("h1", {}, name), state, ceiling, retry, toggle), error, progress), list, downloads(path)];
}
