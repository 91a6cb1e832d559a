// One explanation: each claim, its rule and negation, and the tokens behind their scores.
import { api, badge, belief, figures, h, table } from "./parts.js";

const statement = (name, text, score) =>
  text &&
  h("div", { class: "statement" }, h("span", { class: "quiet" }, name), h("p", {}, text), score);
const problem = (row) =>
  row.reason && h("p", { class: "error" }, [row.reason, row.detail].filter(Boolean).join(": "));
const folded = (title, content) => content && h("details", {}, h("summary", {}, title), content);

const INVALID = {
  copy: "The negation copies the rule",
  changed_condition: "The negation changes the rule's condition",
  same_condition: "The negation does not contradict the rule",
  null: "The negation is not known to be valid",
};
const untested = (claim) =>
  !claim.consistency &&
  claim.p_true != null &&
  claim.p_negation_true != null &&
  h("p", { class: "note" }, `${INVALID[claim.negation_form]}, so it does not test consistency.`);

const evidence = (found) =>
  found && [
    statement(
      "Premise",
      `${found.working}.`,
      h("strong", { class: found.premise === "false" ? "error" : "" }, found.premise),
    ),
    statement("Data", `${found.principle}.`, h("strong", {}, found.verdict_words)),
  ];

function leftOut({ left_out: parts, left_out_share: share }) {
  return (
    parts.length > 0 &&
    h(
      "section",
      { class: "card" },
      h(
        "h3",
        {},
        share ? `Left out (${Math.round(share * 100)}% of the words are remarks)` : "Left out",
      ),
      parts.map((part) =>
        part.kind === "thinking"
          ? folded("Thinking", h("p", {}, part.text))
          : statement(part.kind, part.text),
      ),
    )
  );
}

function claimCard(claim, weakest) {
  const marks = [
    claim.consistency,
    weakest && "weakest",
    claim.hedged === 1 && "hedged",
    claim.sampled === 1 && "sampled",
    claim.status === "pending" && "pending",
  ];
  const tokens = claim.tokens.map((t) => [
    t.statement,
    t.rank,
    h("code", {}, JSON.stringify(t.token)),
    t.verdict,
    t.logprob.toFixed(4),
  ]);
  return h(
    "section",
    { class: "card" },
    h(
      "div",
      { class: "row" },
      h("h3", {}, `${claim.position}. ${claim.keyword ?? "Claim"}`),
      marks.map(badge),
    ),
    statement("Claim", claim.claim),
    statement("Rule", claim.rule, belief(claim.p_true, claim.one_sided)),
    statement("Negation", claim.negation, belief(claim.p_negation_true, claim.negation_one_sided)),
    claim.checks.map((check) =>
      statement("Check", `Belief that ${check.title}`, belief(check.p, check.one_sided)),
    ),
    evidence(claim.evidence),
    untested(claim),
    problem(claim),
    folded(
      "Raw tokens",
      tokens.length > 0 && table(["Statement", "Rank", "Token", "Counts as", "Logprob"], tokens),
    ),
  );
}

export async function explanation(path, id, close) {
  const item = await api(`${path}/item?${new URLSearchParams({ id })}`);
  const named = (stored) => item.terms.classes[["P", "U"].indexOf(stored)] ?? "–";
  const isBound = item.claims.some((claim) => claim.one_sided);
  return h(
    "div",
    { class: "stack" },
    h(
      "div",
      { class: "row" },
      h("h2", { id: "explained" }, item.formula ?? item.item_id),
      h("span", { class: "quiet grow" }, item.source),
      h("button", { onclick: close }, "Close"),
    ),
    figures({
      Predicted: named(item.prediction),
      Label: named(item.label),
      "Mean belief": belief(item.mean_p, isBound),
      "Weakest claim": belief(item.min_p, isBound),
    }),
    item.prediction_model && h("p", { class: "quiet" }, `Predicted by ${item.prediction_model}.`),
    problem(item),
    item.status === "pending" && h("p", { class: "quiet" }, "This item is still pending."),
    item.claims.map((claim) =>
      claimCard(
        claim,
        item.claims.length > 1 && claim.p_true != null && claim.p_true === item.min_p,
      ),
    ),
    leftOut(item),
    folded("Description", item.description && h("p", {}, item.description)),
    folded("The explanation as written", item.explanation && h("p", {}, item.explanation)),
    item.evidence_caveat && h("p", { class: "quiet" }, item.evidence_caveat),
    h("p", { class: "quiet" }, "A score is the model's belief, not the truth. ~ marks a bound."),
  );
}
