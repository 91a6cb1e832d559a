// A run's explanations: the filters, the table and the downloads. The address holds the view.
import { download } from "./download.js";
import { count } from "./numbers.js";
import {
  action,
  badge,
  belief,
  choice,
  errorBox,
  field,
  fill,
  h,
  pager,
  redraw,
  table,
} from "./parts.js";
import { api } from "./requests.js";
import { go, linkWith, params, watch } from "./router.js";

/** @import { ListedItem } from "api" */

/** @typedef {import("./run.js").Run} Run */

const PAGE = 25;
const LINKED = ["theme", "principle", "condition", "direction"];
const FILTERS = ["q", "prediction", "label", "status", ...LINKED];
const VIEW = [...FILTERS, "sort", "order", "offset"];
const TYPING_MS = 200;
const SLOW_MS = 1000;

/** @param {string[]} names Those of the address's parameters to send to the server. */
const asked = (names) =>
  Object.fromEntries(
    Object.entries(params()).filter(([name, value]) => value && names.includes(name)),
  );

/**
 * @param {Run} run
 * @param {AbortSignal} signal
 */
function filters({ terms }, signal) {
  const placeholder = `${terms.noun === "compound" ? "Formula, element, id" : "Id"}, words or "a phrase"`;
  const search = h("input", { name: "q", type: "search", maxlength: 200, placeholder });
  const classes = { "": "any", P: terms.classes[0], U: terms.classes[1] };
  const menus = {
    Predicted: choice("prediction", classes),
    Label: choice("label", classes),
    Status: choice("status", { "": "any", scored: "scored", failed: "failed", pending: "pending" }),
  };
  let typing = 0;
  // One search is one step of Back, however many keys it took.
  let isRefining = false;
  function send() {
    clearTimeout(typing);
    if (signal.aborted) return;
    go({ q: search.value, offset: null }, { replace: isRefining });
    isRefining = document.activeElement === search;
  }
  search.addEventListener("blur", () => {
    isRefining = false;
  });
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(send, TYPING_MS);
  });
  for (const menu of Object.values(menus)) {
    menu.addEventListener("change", () =>
      go({ q: search.value, [menu.name]: menu.value, offset: null }),
    );
  }
  watch(FILTERS, signal, (now) => {
    isRefining = false;
    for (const control of [search, ...Object.values(menus)]) {
      const value = now[control.name] ?? "";
      if (control.value !== value) control.value = value;
    }
  });
  const form = h(
    "form",
    { class: "row fields", role: "search" },
    field("Search", search, { class: "grow" }),
    Object.entries(menus).map(([name, menu]) => field(name, menu)),
  );
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.target !== search) return;
    event.preventDefault();
    send();
  });
  return form;
}

/**
 * The filters that a link from a finding sets, each with a way to clear it.
 * @param {any} page
 */
function linkedFilters({ theme_name, principle_name }) {
  const { theme, principle, condition, direction } = params();
  const side = direction ? `, said to make the outcome ${direction}` : "";
  const named = { theme: theme_name ?? theme, principle: principle_name ?? principle, condition };
  return Object.entries(named)
    .filter(([, value]) => value)
    .map(([name, value]) =>
      h(
        "p",
        {},
        `Claims with the ${name} `,
        h("strong", {}, value.replace(/\.$/, "")),
        name === "condition" && side,
        ". ",
        h(
          "a",
          {
            href: linkWith({
              [name]: null,
              offset: null,
              ...(name === "condition" && { direction: null }),
            }),
          },
          `Clear the ${name}`,
        ),
      ),
    );
}

/**
 * @param {string} title
 * @param {string} sort
 */
function sortable(title, sort) {
  const isSorted = params().sort === sort;
  const isAscending = isSorted && params().order !== "desc";
  const onclick = () => go({ sort, order: isAscending ? "desc" : null, offset: null });
  const state = isSorted && (isAscending ? "ascending" : "descending");
  return h(
    "th",
    { scope: "col", "aria-sort": state },
    h("button", { class: "link", id: `sort-${sort}`, onclick }, title),
  );
}

/** @param {ListedItem} item */
function nameCell(item) {
  const name = (item.formula ?? item.first_words ?? item.item_id).slice(0, 60);
  const opening = (claim) => linkWith({ item: item.item_id, claim });
  const rules = item.claims.map((claim) =>
    h(
      "li",
      {},
      h("a", { href: opening(claim.position) }, claim.rule),
      " ",
      belief(claim.p_true, claim.one_sided),
    ),
  );
  return [
    h("a", { id: `item-${item.item_id}`, href: opening(null) }, name),
    rules.length > 0 && h("ul", { class: "picked" }, rules),
  ];
}

/**
 * @param {Run} run
 * @param {any} page
 */
function rows({ terms }, page) {
  if (!page.total) {
    return h("p", { class: "quiet" }, "No explanation matches. Clear the search or a filter.");
  }
  if (!page.items.length) {
    return h("a", { href: linkWith({ offset: null }) }, "The list is shorter. Go to its start.");
  }
  const classes = { P: terms.classes[0], U: terms.classes[1] };
  const head = [
    sortable(terms.noun[0].toUpperCase() + terms.noun.slice(1), "formula"),
    "Predicted",
    sortable("Score", "prediction_score"),
    "Label",
    sortable("Claims", "n_claims"),
    sortable("Mean belief", "mean_p"),
    sortable("Weakest claim", "min_p"),
    "Status",
  ];
  const body = page.items.map((item) => [
    nameCell(item),
    classes[item.prediction],
    item.prediction_score?.toFixed(3).replace(/^/, item.prediction_one_sided ? "~" : ""),
    classes[item.label],
    item.n_claims,
    belief(item.mean_p, item.one_sided),
    belief(item.min_p, item.one_sided),
    [badge(item.status), " ", item.reason],
  ]);
  const turn = (offset) => go({ offset: offset || null });
  const shown = table(head, body);
  shown.classList.add("explanations");
  return [shown, pager(Number(params().offset || 0), PAGE, page, turn)];
}

/** @param {Run} run */
function downloads(run) {
  const error = errorBox();
  const level = choice("level", { claims: "claim", explanations: "explanation" });
  const format = choice("format", {
    csv: "CSV",
    xlsx: "Excel",
    parquet: "Parquet",
    jsonl: "JSON Lines",
  });
  const onsubmit = action(error, () => {
    const chosen = asked(FILTERS);
    const query = new URLSearchParams({ ...chosen, level: level.value, format: format.value });
    const part = Object.keys(chosen).length ? "-filtered" : "";
    return download(
      `${run.name}-${level.value}${part}.${format.value}`,
      `${run.path}/export?${query}`,
    );
  });
  const form = h(
    "form",
    { class: "row fields", onsubmit },
    field("One row for each", level),
    field("Format", format),
    h("button", {}, "Download"),
  );
  const note =
    "The file has every page of the list, as searched and filtered, in the input's order.";
  return h("section", { class: "card" }, form, h("p", { class: "quiet" }, note), error);
}

/**
 * @param {Run} run
 * @param {AbortSignal} signal Aborts when the tab is left.
 */
export async function list(run, signal) {
  const [error, results] = [errorBox(), h("div", { class: "stack" })];
  const total = h("p", { class: "quiet", role: "status" });
  let latest = 0;
  let isLoading = false;

  async function load() {
    const mine = ++latest;
    isLoading = true;
    const slow = setTimeout(() => {
      if (mine !== latest || !params().q) return;
      fill(total, "Searching. The first search of a large run reads it all, which takes a while.");
    }, SLOW_MS);
    const query = new URLSearchParams({ ...asked(VIEW), limit: String(PAGE) });
    const page = await api(`${run.path}/items?${query}`).catch((failure) => failure);
    clearTimeout(slow);
    if (mine !== latest) return;
    isLoading = false;
    const hasFailed = page instanceof Error;
    fill(error, hasFailed && page.message);
    fill(total, !hasFailed && count(page.total, "explanation"));
    const reset = h(
      "a",
      { href: linkWith(Object.fromEntries(VIEW.map((name) => [name, null]))) },
      "Show the whole list",
    );
    redraw(results, hasFailed ? reset : [linkedFilters(page), rows(run, page)]);
  }

  run.onProgress(signal, () => !(isLoading && run.isLive) && load());
  addEventListener("answering", load, { signal });
  watch(VIEW, signal, load);
  return [
    h("section", { class: "card" }, filters(run, signal), error, total, results),
    downloads(run),
  ];
}
