// A run's state, and its controls.
import { action, api, badge, dollars, duration, errorBox, figures, fill, h, inPageWords, whole } from "./parts.js";

const isLive = (status) => ["running", "queued"].includes(status.state);

// A task with a name of its own has its own costs too. The others' costs are in the run's.
function taskLine(task, run) {
  const counts = ["scored", "failed", "pending"].filter((name) => task[name]).map((name) => `${whole(task[name])} ${name}`);
  const isApart = task.name !== run;
  return `${isApart ? task.name : task.task}: ${[task.state, ...counts, ...(isApart ? [dollars(task.cost_usd)] : [])].join(", ")}.`;
}

/**
 * @param {import("./run.js").Run} run
 * @param {AbortSignal} signal Aborts when the run's screen is left.
 */
export function runState(run, signal) {
  const { name, path } = run;
  const [error, state, progress] = [errorBox(), h("span", { class: "grow", role: "status" }), h("div", { class: "stack" })];
  const ceiling = h("input", { type: "number", min: 0, step: "any", "aria-label": "New ceiling in dollars", placeholder: "New ceiling ($)" });
  let status, events, first;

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
    run.update(now);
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
  follow(run.status);
  return h("section", { class: "card" }, h("div", { class: "row" }, h("h1", {}, name), state, ceiling, retry, toggle), error, progress);
}
