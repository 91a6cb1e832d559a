// The first screen: start a run, or open one.
import { follow, stateBadge, stateOf, titleOf, UNKNOWN } from "./following.js";
import { dollars, whole } from "./numbers.js";
import { errorBox, fill, h, pager, redraw, table } from "./parts.js";
import { api, runPath } from "./requests.js";
import { go, link, params, watch } from "./router.js";
import { starter } from "./start.js";
import { rulesForm } from "./work.js";

/** @import { ServedStatus } from "api" */

const PAGE = 20;
const EVERY_MS = 2000;
const COLUMNS = ["Run", "State", "Scored", "Failed", "Cost", "Judge", "Started"];

/**
 * @param {ServedStatus} run
 * @param {boolean} isKnown Whether the server is answering.
 */
function rowOf(run, isKnown) {
  const href = link(runPath(run.run), { tab: run.singles ? "explanations" : null });
  return [
    h("a", { href, id: `run-${run.run}` }, titleOf(run)),
    [stateBadge(isKnown ? stateOf(run) : UNKNOWN), run.pilot && [" ", stateBadge(["pilot", ""])]],
    run.task === "map" ? "a list of rules" : `${whole(run.scored)} of ${whole(run.items)}`,
    whole(run.failed),
    dollars(run.cost_usd),
    run.task === "map" ? "" : run.judge_model,
    run.created_at.slice(0, 10),
  ];
}

/** @param {AbortSignal} signal */
async function runList(signal) {
  const [noAnswer, list] = [errorBox(), h("div", { class: "stack" })];
  const offset = () => Math.max(Number.parseInt(params().offset, 10) || 0, 0);
  const path = () => `/runs?limit=${PAGE}&offset=${offset()}`;
  let [page, drawn] = [undefined, ""];

  function draw(latest, message = "") {
    page = latest;
    const now = JSON.stringify([latest, message]);
    if (now === drawn) return;
    drawn = now;
    noAnswer.textContent = message;
    const rows = latest.runs.map((run) => rowOf(run, !message));
    const turn = (to) => go({ offset: to || null });
    redraw(
      list,
      latest.total
        ? table(COLUMNS, rows)
        : h("p", { class: "quiet" }, "No runs yet. Drop a file above to start the first."),
      (latest.total > PAGE || offset() > 0) && pager(offset(), PAGE, latest, turn),
    );
  }

  draw(await api(path()));
  const refresh = follow(path, EVERY_MS, signal, draw, (message) => draw(page, message));
  watch(["offset"], signal, refresh);
  return h("section", { class: "card" }, h("h2", {}, "Runs"), noAnswer, list);
}

/**
 * @param {import("api").Limits} limits
 * @param {AbortSignal} signal
 */
export async function home(limits, signal) {
  const list = await runList(signal);
  const starting = h("div", { class: "stack" });
  await watch(["rest"], signal, async ({ rest }) => {
    const run = rest ? await api(runPath(rest)).catch(() => null) : null;
    fill(starting, starter(limits, run?.pilot ? run : undefined));
  });
  return [h("h1", {}, "Should you believe the explanation?"), starting, rulesForm(), list];
}
