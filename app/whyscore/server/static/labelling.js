// A rater goes through a run's sampled rules.
import { h } from "./parts.js";

/**
 * @param {import("./run.js").Run} run
 * @param {AbortSignal} signal Aborts when the tab is left.
 */
export async function labelling(run, signal) {
  return h("p", { class: "card quiet" }, `${run.name} has no rules to label here.`);
}
