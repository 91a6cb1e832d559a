// A run's explanations: the table, its search and its downloads.
import { action, api, badge, belief, choice, errorBox, field, fill, h, pager, redraw, request, table } from "./parts.js";
import { go } from "./router.js";

const PAGE = 25;
const SORTS = { Score: "prediction_score", Claims: "n_claims", "Mean belief": "mean_p", "Weakest claim": "min_p" };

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
      h("a", { id: `item-${item.item_id}`, href: "#", onclick: (event) => (event.preventDefault(), go({ item: item.item_id })) }, (item.formula ?? item.item_id).slice(0, 60)),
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
    h("button", {}, "Download"));
  return h("section", { class: "card" }, form, error);
}

/**
 * @param {import("./run.js").Run} run
 * @param {AbortSignal} signal Aborts when the tab is left.
 */
export async function list(run, signal) {
  const [section, load] = explanations(run.path, run.terms);
  run.onProgress(signal, () => load());
  await load();
  return [section, downloads(run.path)];
}
