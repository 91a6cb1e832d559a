// Read-only SQL over the views. The address holds the query that was run.
import { download } from "./download.js";
import { count } from "./numbers.js";
import { action, errorBox, fill, h, table } from "./parts.js";
import { api } from "./requests.js";
import { go, params, watch } from "./router.js";

/** @import { SqlResult } from "api" */

const SHOWN = 500;
const EXAMPLES = {
  "Weakest rules":
    "SELECT run, formula, p_true, rule\nFROM claim_scores\nWHERE p_true IS NOT NULL\nORDER BY p_true\nLIMIT 20",
  "Belief by prediction and label":
    "SELECT run, prediction, label, count(mean_p) AS n, avg(mean_p) AS belief\nFROM explanation_scores\nGROUP BY run, prediction, label",
  Contradictions:
    "SELECT run, formula, incoherence, rule, negation\nFROM claim_scores\nWHERE consistency = 'contradictory'\nORDER BY incoherence DESC\nLIMIT 20",
  Failures:
    "SELECT run, reason, count(*) AS n\nFROM explanation_scores\nWHERE status = 'failed'\nGROUP BY run, reason",
  Costs: "SELECT * FROM run_costs",
};

/** @param {any} value */
function cell(value) {
  if (typeof value === "number" && !Number.isInteger(value)) {
    // Six digits, but never so few that those before the point change.
    return Math.abs(value) < 1e5 ? String(Number(value.toPrecision(6))) : value.toFixed(1);
  }
  const text = value != null && typeof value !== "string" ? JSON.stringify(value) : value;
  // A long text is one line until it is clicked, or every row would be as tall as its longest.
  return text?.length > 40 ? h("span", { class: "long", tabindex: -1 }, text) : text;
}

/**
 * @param {string} query
 * @param {SqlResult} answer
 */
function result(query, { columns, rows, truncated }) {
  const error = errorBox();
  const total = `${truncated ? "More than " : ""}${count(rows.length, "row")}.`;
  const cut = rows.length > SHOWN ? ` The first ${SHOWN} are shown.` : "";
  const onclick = action(error, () => download("query.csv", "/sql/export", { json: { query } }));
  return [
    h(
      "div",
      { class: "row" },
      h(
        "p",
        { class: "quiet grow", role: "status" },
        total,
        cut,
        " The download has every row and digit.",
      ),
      h("button", { onclick }, "Download CSV"),
    ),
    error,
    rows.length > 0 &&
      h(
        "div",
        { class: "rows" },
        table(
          columns,
          rows.slice(0, SHOWN).map((row) => row.map(cell)),
        ),
      ),
  ];
}

/** @param {Record<string, string[]>} views */
const viewList = (views) =>
  h(
    "section",
    { class: "card" },
    h("h2", {}, "Views and their columns"),
    Object.entries(views).map(([name, columns]) =>
      h(
        "details",
        {},
        h("summary", {}, name),
        h("p", { class: "view-columns" }, columns.join(", ")),
      ),
    ),
  );

/**
 * The text that was typed and not run, if it began as this query. With no query, the latest text.
 * @param {string | undefined} query
 */
function draftFor(query) {
  const { from, text } = JSON.parse(sessionStorage.getItem("draft") ?? "{}");
  return !query || from === query ? text : undefined;
}

/** @param {AbortSignal} signal */
export async function sql(signal) {
  const views = await api("/views");
  const results = h("section", { class: "card" });
  const editor = h("textarea", { rows: 7, spellcheck: "false", "aria-label": "Query" });
  /** @type {{query?: string, content?: any}} What the latest query gave, or that it is running. */
  let latest = {};
  let running = new AbortController();

  // Rows show only while the text above them is the query that gave them.
  const draw = () => fill(results, latest.query === editor.value && latest.content);

  function keepDraft() {
    sessionStorage.setItem("draft", JSON.stringify({ from: params().query, text: editor.value }));
  }

  /** @param {string} query */
  async function run(query) {
    const mine = { query, content: /** @type {any} */ (h("p", { class: "quiet" }, "Running…")) };
    latest = mine;
    draw();
    running.abort(); // The server then ends the query before this one.
    running = new AbortController();
    const until = AbortSignal.any([signal, running.signal]);
    mine.content = await api("/sql", { json: { query }, signal: until }).then(
      (answer) => result(query, answer),
      (failure) => fill(errorBox(), failure.message),
    );
    if (latest === mine) draw();
  }

  /** @param {string} query */
  function submit(query) {
    if (!query.trim()) return;
    editor.value = query;
    sessionStorage.setItem("draft", JSON.stringify({ from: query, text: query }));
    if (!go({ query })) run(query);
  }

  editor.addEventListener("input", () => {
    keepDraft();
    draw();
  });
  editor.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit(editor.value);
  });
  watch(["query"], signal, ({ query }) => {
    editor.value = draftFor(query) ?? query ?? Object.values(EXAMPLES)[0];
    // The editor has its own line endings, which a link may not.
    if (query && editor.value === query.replace(/\r\n?/g, "\n")) run(editor.value);
    else draw();
  });

  const examples = Object.entries(EXAMPLES).map(([name, text]) =>
    h("button", { onclick: () => showExample(text) }, name),
  );
  const typed = () => sessionStorage.getItem("typed");
  const back = h("button", { class: "link", hidden: !typed() }, "Back to my query");
  back.addEventListener("click", () => {
    [editor.value, back.hidden] = [typed() ?? "", true];
    sessionStorage.removeItem("typed");
    editor.dispatchEvent(new Event("input"));
  });
  /** @param {string} text */
  function showExample(text) {
    if (editor.value.trim() && !Object.values(EXAMPLES).includes(editor.value)) {
      sessionStorage.setItem("typed", editor.value);
      back.hidden = false;
    }
    submit(text);
  }
  const form = h(
    "section",
    { class: "card" },
    h(
      "div",
      { class: "row", role: "group", "aria-label": "Examples" },
      h("span", { class: "quiet" }, "Examples"),
      examples,
    ),
    editor,
    h(
      "div",
      { class: "row" },
      h("button", { class: "primary", onclick: () => submit(editor.value) }, "Run query"),
      h("span", { class: "quiet" }, "Or press Ctrl+Enter. Nothing can be changed from here."),
      back,
    ),
  );
  return [h("h1", {}, "Query the results"), form, results, viewList(views)];
}
