// Read-only SQL over the views.
import { action, api, errorBox, fill, h, table, whole } from "./parts.js";

const SHOWN = 500;
const EXAMPLES = {
  "Weakest rules": "SELECT run, formula, p_true, rule\nFROM claim_scores\nWHERE p_true IS NOT NULL\nORDER BY p_true\nLIMIT 20",
  "Belief by prediction and label": "SELECT run, prediction, label, count(mean_p) AS n, avg(mean_p) AS belief\nFROM explanation_scores\nGROUP BY run, prediction, label",
  Contradictions: "SELECT run, formula, incoherence, rule, negation\nFROM claim_scores\nWHERE consistency = 'contradictory'\nORDER BY incoherence DESC\nLIMIT 20",
  Failures: "SELECT run, reason, count(*) AS n\nFROM explanation_scores\nWHERE status = 'failed'\nGROUP BY run, reason",
  Costs: "SELECT * FROM run_costs",
};

function cell(value) {
  if (typeof value === "number" && !Number.isInteger(value)) return String(Number(value.toPrecision(6)));
  return value != null && typeof value !== "string" ? JSON.stringify(value) : value;
}

export function sql() {
  const [error, results] = [errorBox(), h("section", { class: "card", "aria-live": "polite" })];
  const query = h("textarea", { rows: 7, spellcheck: "false", "aria-label": "Query", onkeydown: (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit(submit);
  } }, sessionStorage.query ?? Object.values(EXAMPLES)[0]);
  const submit = h("button", { class: "primary" }, "Run query");
  const send = action(error, async () => {
    fill(results);
    const { columns, rows, truncated } = await api("/sql", { json: { query: (sessionStorage.query = query.value) } });
    const count = `${truncated ? "More than " : ""}${whole(rows.length)} ${rows.length === 1 ? "row" : "rows"}`;
    fill(results,
      h("p", { class: "quiet" }, rows.length > SHOWN ? `${count}. The first ${SHOWN} are shown.` : count),
      rows.length > 0 && table(columns, rows.slice(0, SHOWN).map((row) => row.map(cell))));
  });
  const examples = Object.entries(EXAMPLES).map(([name, text]) => h("button", { type: "button", onclick: () => {
    query.value = text;
    form.requestSubmit(submit);
  } }, name));
  const form = h("form", { class: "card", onsubmit: send },
    h("div", { class: "row" }, h("span", { class: "quiet" }, "Examples"), examples),
    query,
    h("div", { class: "row" }, submit, h("span", { class: "quiet" }, "Ctrl+Enter. The views are claim_scores, explanation_scores, token_scores, claim_themes, call_log and run_costs.")),
    error);
  return [h("h1", {}, "Query the results"), form, results];
}
