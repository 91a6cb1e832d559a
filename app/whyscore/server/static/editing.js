// Renaming and deleting a run.

import { action, field, h } from "./parts.js";
import { api, request, runPath } from "./requests.js";
import { link } from "./router.js";

/**
 * @param {import("./run.js").Run} run
 * @param {HTMLElement} error Where a refusal is shown.
 */
export function editing(run, error) {
  const name = h("input", { value: run.name, required: true });
  const agreed = h("input", { type: "checkbox" });
  async function rename() {
    const renamed = await api(`${run.path}/rename`, { json: { name: name.value.trim() } });
    location.hash = link(runPath(renamed.run), {});
  }
  async function remove() {
    if (!agreed.checked) throw new Error("To delete the run, tick the box first.");
    await request(run.path, { method: "DELETE" });
    location.hash = link("/", {});
  }
  return h(
    "details",
    {},
    h("summary", {}, "Rename or delete"),
    h(
      "form",
      { class: "row fields", onsubmit: action(error, rename) },
      field("New name", name),
      h("button", {}, "Rename"),
    ),
    h(
      "div",
      { class: "row" },
      h("label", { class: "agree" }, agreed, "Its labels and findings may go. Paid replies stay."),
      h("button", { onclick: action(error, remove) }, "Delete the run"),
    ),
  );
}
