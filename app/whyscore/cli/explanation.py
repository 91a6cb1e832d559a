"""One explanation, laid out for reading."""

from collections.abc import Iterator
from typing import Any

from whyscore.cli.output import paragraph, say
from whyscore.wording import BELIEF, probability

Row = dict[str, Any]

_INVALID = {
    "copy": "the negation copies the rule",
    "changed_condition": "the negation changes the condition",
    "same_condition": "the negation does not contradict the rule",
    None: "the negation is not known to be valid",
}


def print_explanations(explanations: list[Row]) -> None:
    for explanation in explanations:
        _print_explanation(explanation)
    claims = [claim for explanation in explanations for claim in explanation["claims"]]
    if any(claim["one_sided"] or claim["negation_one_sided"] for claim in claims):
        say("~ marks a one-sided score: one label was not listed, so it is a bound.", dim=True)
    say(BELIEF, dim=True)
    for caveat in {explanation["evidence_caveat"] for explanation in explanations} - {None}:
        paragraph(caveat, dim=True)


def _print_explanation(item: Row) -> None:
    claims = item["claims"]
    facts = [f"run {item['run']}", f"id {item['item_id']}", item["source"]]
    classes = dict(zip("PU", item["terms"]["classes"], strict=True))
    facts += [f"{name} {classes[item[name]]}" for name in ("prediction", "label") if item[name]]
    facts += [f"predicted by {item['prediction_model']}"] if item["prediction_model"] else []
    facts += [f"judge {claim['judge_model']}" for claim in claims[:1]]
    say(item["formula"] or item["item_id"], bold=True)
    paragraph(", ".join(facts), dim=True)
    _print_outcome(item, "")
    if item["mean_p"] is not None:
        mark = "~" * any(claim["one_sided"] for claim in claims)
        names = ("mean", "min", "product")
        figures = (f"{name} {mark}{probability(item[f'{name}_p'])}" for name in names)
        say(f"{item['n_claims']} claims: {', '.join(figures)}")
    for claim in claims:
        is_least = claim["p_true"] is not None and claim["p_true"] == item["min_p"]
        _print_claim(claim, weakest=is_least and len(claims) > 1)
    if item["left_out"]:
        share = item["left_out_share"]
        say(f"\nLeft out{f' ({share:.0%} of the words are remarks)' * bool(share)}", bold=True)
    for part in item["left_out"]:
        paragraph(part["text"].strip(), f"   {part['kind']:<19}", dim=True)
    say()


def _print_claim(claim: Row, *, weakest: bool) -> None:
    title = f"{claim['position']}. {claim['keyword'] or 'Claim'}"
    if notes := ", ".join(_notes(claim)):
        title += f" ({notes})"
    say(f"\n{title}{'  <- weakest' * weakest}", bold=True, fg="yellow" if weakest else None)
    paragraph(claim["claim"], f"   {'claim':<19}")
    for name, text, p, one_sided in (
        ("rule", claim["rule"], claim["p_true"], claim["one_sided"]),
        ("negation", claim["negation"], claim["p_negation_true"], claim["negation_one_sided"]),
        *(("check", c["title"], c["p"], c["one_sided"]) for c in claim["checks"]),
    ):
        if text:
            paragraph(text, f"   {name:<9}{'~' * bool(one_sided) + probability(p):>8}  ")
    if found := claim["evidence"]:
        if found["premise"]:
            colour = "red" if found["premise"] == "false" else None
            said = found["working"] or "Nothing was computed that bears on it"
            paragraph(said, f"   {'premise':<9}{found['premise']:>8}  ", fg=colour)
        if found["condition"]:
            facts = f" ({found['working']})" if found["working"] and not found["premise"] else ""
            condition = found["condition"] if found["holds"] else f"NOT ({found['condition']})"
            paragraph(condition + facts, f"   {'applies':<9}{found['applies']:>8}  ")
        said = ": ".join(filter(None, (found["principle"], found["verdict_words"])))
        paragraph(said, f"   {'in the data':<19}")
    _print_outcome(claim, "   ")


def _notes(claim: Row) -> Iterator[str]:
    if claim["consistency"]:
        yield claim["consistency"]
    elif claim["p_true"] is not None and claim["p_negation_true"] is not None:
        yield f"consistency untested: {_INVALID[claim['negation_form']]}"
    if claim["hedged"]:
        yield "hedged"
    if claim["names_compound"]:
        yield "particular: the rule names its own compound"
    if claim["n_samples"]:
        yield f"from {claim['n_samples']} sampled verdicts"
    if claim["p_calibrated"] is not None:
        yield f"calibrated {probability(claim['p_calibrated'])}"


def _print_outcome(row: Row, indent: str) -> None:
    if row["status"] != "scored":
        told = ": ".join(filter(None, (row["status"], row["reason"], row["detail"])))
        paragraph(told, indent, fg="red" if row["reason"] else None)
