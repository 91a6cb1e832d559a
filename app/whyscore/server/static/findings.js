// What a run found.
import { h } from "./parts.js";

/** @param {import("./run.js").Run} run */
export async function findings(run) {
  const href = `/api${run.path}/report`;
  return h("p", { class: "card" }, h("a", { href, target: "_blank" }, "Open the report"));
}
