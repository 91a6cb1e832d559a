// One explanation: each claim, its rule and negation, and the tokens behind their scores.
import { define, glossary } from "./glossary.js";
import { probability } from "./numbers.js";
import { ruleForm, verdictOf } from "./own_rules.js";
import { badge, belief, figures, folded, h, quiet, table } from "./parts.js";
import { api } from "./requests.js";
import { structure } from "./structure.js";

/** @typedef {import("./run.js").Run} Run */

// By the negation's form. One with the rule's condition is invalid only if the judge found so.
const WHY_INVALID = {
  copy: "The negation copies the rule",
  changed_condition: "The negation changes the rule's condition",
  same_condition: "The negation does not contradict the rule",
  null: "The negation is not known to be valid",
};
const WHY_WEAK = {
  rejected: "The judge believes the negation instead.",
  contradictory: "The judge also believes the negation.",
  neither: "The judge believes neither the rule nor its negation.",
};

const statement = (name, text, score) =>
  text &&
  h("div", { class: "statement" }, h("span", { class: "quiet" }, name), h("p", {}, text), score);

function problem({ reason, detail }) {
  const said = [reason, detail].filter(Boolean).join(": ");
  return reason && h("p", { class: "error" }, said);
}

/**
 * With enough digits to tell apart two beliefs that are both near 1.
 * @param {number} p
 * @param {number | null} isBound
 */
function inWords(p, isBound) {
  const side = isBound ? (p >= 0.5 ? "at least " : "at most ") : "";
  if (p > 0.999 && p < 1) return `${side}1 − ${(1 - p).toExponential(1)}`;
  return side + probability(p);
}

/**
 * @param {number | null} p
 * @param {number | null} isBound
 * @param {string} [rank]
 */
function score(p, isBound, rank) {
  const needsWords = p != null && (isBound || (p > 0.999 && p < 1));
  const notes = [needsWords && inWords(p, isBound), rank].filter(Boolean);
  return h(
    "div",
    {},
    belief(p, isBound),
    notes.map((note) => quiet(note)),
  );
}

/** The claims that have a score, the least believed first. */
const byBelief = (claims) =>
  claims.filter((claim) => claim.p_true != null).sort((a, b) => a.p_true - b.p_true);

function weakestWords(scored) {
  if (scored.length < 2) return;
  const [weakest] = scored;
  const tied = scored.filter((claim) => claim.p_true === weakest.p_true);
  const amount = inWords(weakest.p_true, weakest.one_sided);
  if (tied.length === scored.length) {
    return `No claim is the weakest: belief in each rule is ${amount}.`;
  }
  if (tied.length > 1) {
    const names = new Intl.ListFormat("en-GB").format(tied.map((claim) => String(claim.position)));
    return `Claims ${names} are the weakest: belief in each of their rules is ${amount}.`;
  }
  const name = `Claim ${weakest.position}${weakest.keyword ? ` (${weakest.keyword})` : ""}`;
  const isUnsure = weakest.one_sided && weakest.p_true >= 0.5;
  return [
    `${name} is the weakest: belief in its rule is ${amount}, the lowest of ${scored.length}.`,
    WHY_WEAK[weakest.consistency] ?? (weakest.p_true >= 0.5 && "The judge still believes it."),
    isUnsure && "That is only a bound, so another claim may be weaker.",
    weakest.evidence?.premise === "false" && "What it states is false.",
  ]
    .filter(Boolean)
    .join(" ");
}

function evidence(found, noun) {
  if (!found) return;
  const mark = (word) => word && h("strong", { class: word === "false" ? "note" : null }, word);
  const applies = { true: "meets", false: "does not meet", unclear: "may or may not meet" };
  const meets = found.applies && `This ${noun} ${applies[found.applies]} the rule's condition.`;
  const truth = found.premise && [`True of this ${noun}? `, mark(found.premise)];
  return [
    found.working && statement("Computed", found.working, h("p", {}, truth)),
    statement("In the data", [verdictOf({ ...found, detail: null }), ". ", meets]),
  ];
}

function consistency(claim) {
  if (claim.consistency) return quiet(define(claim.consistency));
  if (claim.p_true == null || claim.p_negation_true == null) return;
  const said = `${WHY_INVALID[claim.negation_form]}, so it does not test consistency.`;
  return h("p", { class: "note" }, said);
}

function rawTokens({ tokens }) {
  const rows = tokens.map((each) => [
    each.statement,
    each.rank,
    h("code", {}, JSON.stringify(each.token)),
    each.verdict,
    each.logprob.toFixed(4),
  ]);
  const columns = ["Statement", "Rank", "Token", "Counts as", "Logprob"];
  return folded("Raw tokens", rows.length > 0 && table(columns, rows));
}

function claimCard(claim, scored, noun, correction) {
  const above = scored.filter((other) => other.p_true > claim.p_true).length;
  const isRanked = claim.p_true != null && scored.length > 1;
  const rank = isRanked ? `rank ${above + 1} of ${scored.length}` : undefined;
  const marks = [
    claim.consistency,
    above > 0 && claim.p_true === scored[0].p_true && "weakest",
    claim.hedged === 1 && "hedged",
    claim.names_compound === 1 && "particular",
    claim.sampled === 1 && "sampled",
    claim.status === "pending" && "pending",
  ];
  const title = h("h3", {}, `${claim.position}. ${claim.keyword ?? "Claim"}`);
  return h(
    "section",
    { class: "card", id: `claim-${claim.position}`, tabindex: -1 },
    h("div", { class: "row" }, title, marks.map(badge)),
    statement("Claim", claim.claim),
    statement("Rule", claim.rule, score(claim.p_true, claim.one_sided, rank)),
    statement("Negation", claim.negation, score(claim.p_negation_true, claim.negation_one_sided)),
    claim.checks.map((check) =>
      statement("Check", `Belief that ${check.title}`, score(check.p, check.one_sided)),
    ),
    evidence(claim.evidence, noun),
    consistency(claim),
    claim.hedged === 1 && quiet(define("hedged")),
    claim.names_compound === 1 && quiet(define("particular")),
    claim.sampled === 1 && quiet(define("sampled")),
    problem(claim),
    correction,
    rawTokens(claim),
  );
}

function leftOut({ left_out: parts, left_out_share: share }) {
  if (!parts.length) return;
  const remarks = share ? ` (${Math.round(share * 100)}% of the words are remarks)` : "";
  const shown = parts.map(({ kind, text }) =>
    kind === "thinking" ? folded("Thinking", h("p", {}, text)) : statement(kind, text),
  );
  return h("section", { class: "card" }, h("h3", {}, `Left out${remarks}`), shown);
}

/**
 * @param {Run} run
 * @param {string} id
 * @param {() => void} close
 * @param {() => void} redraw
 */
export async function explanation(run, id, close, redraw) {
  const item = await api(`${run.path}/item?${new URLSearchParams({ id })}`);
  const { terms, claims } = item;
  const named = (stored) => terms.classes[["P", "U"].indexOf(stored)] ?? "–";
  const scored = byBelief(claims);
  const isBound = claims.some((claim) => claim.one_sided);
  // A bound above one half can only be higher, so it leaves a lower belief the least.
  const isLeastBound = scored.some((each, n) => each.one_sided && (!n || each.p_true < 0.5));
  const unscored = claims.length - scored.length;
  const weakest = [
    weakestWords(scored),
    unscored > 0 &&
      scored.length > 0 &&
      `${unscored} of the ${claims.length} claims got no score, and may be weaker.`,
  ]
    .filter(Boolean)
    .join(" ");
  const isTested = claims.some((claim) => claim.evidence);
  const correction = ({ rule, evidence }) => evidence && ruleForm(run, rule, evidence, redraw);
  const where = [`Id ${item.item_id}`, item.source && `from ${item.source}`].filter(Boolean);
  return h(
    "div",
    { class: "stack" },
    h(
      "div",
      { class: "row" },
      h("h2", {}, item.formula ?? item.item_id),
      h("span", { class: "quiet grow" }, where.join(", ")),
      h("button", { onclick: close }, "Close"),
    ),
    figures({
      Predicted: named(item.prediction),
      Label: named(item.label),
      "Mean belief": belief(item.mean_p, isBound),
      "Weakest claim": belief(scored[0]?.p_true, isLeastBound),
    }),
    (item.prediction || item.label) && quiet(run.status.classes_mean),
    weakest && h("p", { class: "lead" }, weakest),
    problem(item),
    item.status === "pending" && quiet("This item is still pending."),
    item.has_structure && structure(run, item.item_id),
    claims.map((claim) => claimCard(claim, scored, terms.noun, correction(claim))),
    isTested && ruleForm(run, null),
    leftOut(item),
    folded("Description", item.description && h("p", {}, item.description)),
    folded("The explanation as written", item.explanation && h("p", {}, item.explanation)),
    glossary(run),
    item.evidence_caveat && quiet(item.evidence_caveat),
    quiet("A score is the model's belief, not the truth. ", define("bound")),
  );
}
