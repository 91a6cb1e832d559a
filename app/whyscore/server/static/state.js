// A run's state, and its controls.

import { editing } from "./editing.js";
import { follow, isLive, stateBadge, stateOf, titleOf, UNKNOWN } from "./following.js";
import { amountOf, dollars, duration, whole } from "./numbers.js";
import { action, errorBox, field, figures, fill, folded, h } from "./parts.js";
import { api, runPath } from "./requests.js";
import { link } from "./router.js";

/** @import { ServedStatus, TaskStatus } from "api" */

const EVERY_MS = 1000;
const TASKS = {
  map: "Testing the reasons",
  intervene: "Asking the predictor",
  controls: "Controls",
  calibrate: "Checking the judge",
};

/**
 * A task with a name of its own has its own costs too. The others' costs are in the run's.
 * @param {TaskStatus} task
 * @param {string} run
 */
function taskLine(task, run) {
  const counts = ["scored", "failed", "pending"]
    .filter((name) => task[name])
    .map((name) => `${whole(task[name])} ${name}`);
  const isApart = task.name !== run;
  const title = (TASKS[task.task] ?? task.task) + (isApart ? ` (${task.name})` : "");
  const parts = [task.state, ...counts, ...(isApart ? [dollars(task.cost_usd)] : [])];
  const own =
    isApart && task.pending > 0 && h("a", { href: link(runPath(task.name)) }, "Its controls");
  return [`${title}: ${parts.join(", ")}. `, own];
}

/** @param {ServedStatus} status */
function delayLine({ pausing, delay }) {
  if (pausing) return "No more calls are sent. Those already paid for are being saved.";
  if (!delay) return null;
  const silence = duration(delay.seconds);
  if (delay.cause === "no reply") return `The model has not replied for ${silence}.`;
  return delay.cause === "rate limit"
    ? `${delay.provider} is limiting how fast it takes calls. The run goes on as fast as it may.`
    : `${delay.provider} is failing or out of reach, with no reply for ${silence}. The run keeps trying.`;
}

/** @param {ServedStatus} status */
function pilotNotice({ run, items, pilot }, isAtRest) {
  if (!pilot?.uploaded) return [];
  const said = `This is a pilot: ${whole(items)} of ${whole(pilot.rows)} rows.`;
  const rest = `Score the other ${whole(pilot.rows - items)}`;
  const href = link("/", { rest: run });
  return [h("p", {}, said), isAtRest && h("a", { class: "button", href }, rest)];
}

/**
 * @param {ServedStatus} status
 * @param {string | false} timeLeft
 */
function progressView(status, timeLeft) {
  const ceiling = status.max_cost == null ? "" : ` of ${dollars(status.max_cost)}`;
  // Once the scoring is done, the bar follows the task that is at work.
  const work = (!status.pending && status.tasks.find(isLive)) || status;
  const delay = delayLine(status);
  const isList = status.task === "map";
  if (isList && !status.items) return [];
  const models = isList
    ? `Conditions by ${status.model}`
    : `Rules by ${status.model}, judged by ${status.judge_model}`;
  const { pilot } = status;
  const sample = pilot?.uploaded === false && ` It is a sample of ${whole(pilot.rows)} rows.`;
  const started = status.created_at.slice(0, 10);
  const notes = Object.entries(status.failures).map(([why, n]) => `${whole(n)} failed: ${why}`);
  return [
    h("progress", {
      value: work.scored + work.failed,
      max: work.scored + work.failed + work.pending,
      "aria-label": "Items done",
      class: stateOf(status)[1],
    }),
    figures({
      Scored: whole(status.scored),
      Failed: whole(status.failed),
      Pending: whole(status.pending),
      Calls: whole(status.calls),
      ...(status.embedded_tokens > 0 && { "Tokens computed": whole(status.embedded_tokens) }),
      Spent: dollars(status.cost_usd) + ceiling,
      ...(status.set_aside_usd > 0 && { "Set aside": dollars(status.set_aside_usd) }),
      ...(timeLeft && { "Time left": timeLeft }),
    }),
    delay && h("p", { class: "note" }, delay),
    [...notes, ...status.page_warnings].map((note) => h("p", { class: "note" }, note)),
    status.tasks.map((task) => h("p", { class: "quiet" }, taskLine(task, status.run))),
    h("p", { class: "quiet" }, `${models}. Started ${started}.`, sample),
  ];
}

/** Gives a function that tells the time left, from the pace since the run was first seen at work. */
function timeLeftTracker() {
  let first;
  return (status) => {
    const [done, time] = [status.scored + status.failed, Date.now()];
    first = isLive(status) ? (first ?? { done, time }) : null;
    if (!first || !status.pending || done <= first.done || status.delay || status.pausing)
      return false;
    return duration((status.pending * (time - first.time)) / 1000 / (done - first.done));
  };
}

/** Gives a function that fills `element` only when `key` changes, so a selection or focus stays. */
function whenChanged(element) {
  let drawn;
  return (key, ...children) => {
    if (JSON.stringify(key) !== drawn) fill(element, ...children);
    drawn = JSON.stringify(key);
  };
}

/**
 * @param {import("./run.js").Run} run
 * @param {AbortSignal} signal Aborts when the run's screen is left.
 */
export function runState(run, signal) {
  const [error, noAnswer] = [errorBox(), errorBox()];
  const state = h("span", { class: "grow", role: "status" });
  const [progress, question] = [h("div", { class: "stack" }), h("div", { class: "row" })];
  const pilot = h("div", { class: "row" });
  const [drawState, drawProgress, drawPilot] = [state, progress, pilot].map(whenChanged);
  const timeLeft = timeLeftTracker();
  let [isPausing, storedCeiling] = [false, ""];

  const ceiling = h("input", {
    inputmode: "decimal",
    size: 10,
    placeholder: run.status.server_max_cost ?? "no ceiling",
  });
  async function saveCeiling() {
    if (ceiling.value === storedCeiling) return;
    const max_cost = amountOf(ceiling.value);
    await api(`${run.path}/ceiling`, { json: { max_cost } });
    await refresh();
  }
  const allowed = run.status.server_max_cost;
  const ceilingForm = h(
    "form",
    { class: "row fields", onsubmit: action(error, saveCeiling) },
    field("Spend at most ($)", ceiling),
    h("button", {}, "Save the ceiling"),
    allowed != null &&
      h("span", { class: "quiet" }, `This server allows ${dollars(allowed)} a run.`),
  );

  async function resume(json) {
    fill(question);
    await saveCeiling();
    try {
      await api(`${run.path}/resume`, { json });
    } catch (failure) {
      const { code, facts } = /** @type {any} */ (failure);
      if (code !== "needs_approval") throw failure;
      const agree = action(error, () => resume({ ...json, yes: true }));
      fill(
        question,
        h("p", { role: "alert" }, facts.summary),
        h("button", { onclick: agree }, "Go ahead"),
        h("button", { onclick: () => fill(question) }, "Not now"),
      );
    }
    await refresh();
  }

  async function pause() {
    isPausing = true;
    draw(run.status);
    await api(`${run.path}/pause`, { method: "POST" }).finally(() => {
      isPausing = false;
    });
    await refresh();
  }

  // Two buttons, so that a click meant for Pause cannot resume a run that has just stopped.
  const pauser = h("button", { onclick: action(error, pause) }, "Pause");
  const resumer = h(
    "button",
    { class: "primary", onclick: action(error, () => resume({})) },
    "Resume",
  );
  const retry = h(
    "button",
    { onclick: action(error, () => resume({ retry_failed: true })) },
    "Retry failed",
  );

  const accepter = h("button", {
    onclick: action(error, () => resume({ accept_served_model: true })),
  });

  const editor = editing(run, error);
  const [trouble, counts] = [errorBox(), h("span")];
  const details = folded(counts, h("div", { class: "stack" }, progress, ceilingForm));
  let wasBusy = false;

  function draw(latest) {
    const live = isLive(latest);
    const status = { ...latest, pausing: live && (latest.pausing || isPausing) };
    noAnswer.textContent = "";
    drawState(stateOf(status), stateBadge(stateOf(status)));
    drawProgress(status, progressView(status, timeLeft(status)));
    drawPilot([status.pilot, status.items, live], pilotNotice(status, !live));
    pauser.hidden = !live;
    editor.hidden = live;
    resumer.hidden = live || status.state === "finished";
    accepter.hidden = status.state !== "stopped" || !status.refused_models.length;
    accepter.textContent = `Also use ${status.refused_models.join(" and ")}`;
    // A run that stopped because nearly every call failed may have no failed item yet.
    retry.hidden =
      live ||
      !(status.state === "stopped" || [status, ...status.tasks].some((each) => each.failed));
    // A finished run opens on its findings.
    const isBusy =
      status.state !== "finished" ||
      (!status.scored && !run.isList) ||
      status.tasks.some((each) => each.pending);
    if (isBusy !== wasBusy) details.open = wasBusy = isBusy;
    trouble.textContent = status.page_stop_message ?? status.study_error ?? "";
    fill(
      counts,
      status.studying
        ? "A study is at work…"
        : run.isList
          ? "Details"
          : `${whole(status.scored)} of ${whole(status.items)} scored, for ${dollars(status.cost_usd)}`,
    );
    ceilingForm.hidden = resumer.hidden && retry.hidden;
    const stored = String(status.max_cost ?? "");
    if (stored !== storedCeiling) ceiling.value = storedCeiling = stored;
    if (live) fill(question);
    run.update(latest);
  }

  const refresh = follow(
    () => run.path,
    EVERY_MS,
    signal,
    draw,
    (message) => {
      if (noAnswer.textContent !== message) noAnswer.textContent = message;
      drawState(UNKNOWN, stateBadge(UNKNOWN));
    },
  );
  run.refresh = refresh;
  draw(run.status);
  const heading = h(
    "div",
    { class: "row" },
    h("h1", {}, titleOf(run.status)),
    state,
    retry,
    accepter,
    pauser,
    resumer,
  );
  return h(
    "section",
    { class: "run-state" },
    heading,
    noAnswer,
    error,
    trouble,
    question,
    pilot,
    h("div", { class: "row folds" }, details, editor),
  );
}
