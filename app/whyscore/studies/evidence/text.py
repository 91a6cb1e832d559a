"""The evidence in words and tables."""

from collections.abc import Iterator
from textwrap import shorten
from typing import TYPE_CHECKING

from whyscore.method.verdicts import evidence_caveat, verdict_words
from whyscore.phrases import say, sentences
from whyscore.studies.base.layout import Grid, Layout, fixed, interval, marked, points
from whyscore.studies.base.result import run_again
from whyscore.studies.evidence.effects import within_words
from whyscore.studies.evidence.principles import Principle
from whyscore.wording import count

if TYPE_CHECKING:
    from whyscore.studies.evidence.result import Evidence

_NAMED, _LISTED = 3, 40  # principles in a sentence, and in a table
_WITH_REFERENCE = say("<<with {--reference}|under “Run it again”>>")
_GOES_WITH = {"higher": "higher", "lower": "lower", "no_evidence": "no difference"}


def name_of(principle: Principle, result: "Evidence") -> str:
    if not principle.direction:
        return principle.title
    if result.kept.chemistry:
        return f"{principle.title} {'helps' if principle.direction == 'easier' else 'hinders'}"
    favoured = result.heading.terms.name("P" if principle.direction == "easier" else "U")
    return f"{principle.title} favours {favoured}"


def _belief(principle: Principle) -> str:
    value = principle.belief.value
    shown = "over 0.99" if value is not None and value > 0.99 else fixed(value, ".2f")
    shown = interval(principle.belief, ".2f") if principle.belief.span else shown
    return marked(shown, principle.one_sided)


def outcome_of(result: "Evidence") -> str:
    return "made" if result.kept.chemistry else f"labelled {result.heading.terms.name('P')}"


def _noun(result: "Evidence", *, plural: bool = False) -> str:
    terms = result.heading.terms
    if terms.is_default and not result.kept.chemistry:
        return "items" if plural else "item"
    return terms.nouns if plural else terms.noun


def labelled(result: "Evidence") -> str:
    return f"{result.kept.labelled:,} labelled {_noun(result, plural=True)}"


def _warnings(result: "Evidence") -> list[str]:
    notes = ["Out of date: the run has changed since.", run_again("evidence")] * result.stale
    if result.kept.method == 1 and not notes:
        notes = [
            "An earlier whyscore found this, with sixteen fixed conditions.",
            run_again("evidence"),
        ]
    if reason := result.kept.not_representative:
        said = (
            "The run's items cannot stand for its input, since {reason}. Give a labelled set {how}."
        )
        notes.append(say(said, reason=reason, how=_WITH_REFERENCE))
    return notes


def headline(result: "Evidence") -> str:
    coverage, said = result.coverage, _warnings(result)
    asked = count(coverage.claims, "rule" if result.is_list else "reason")
    asked += " in the sample" * bool(coverage.not_sampled)
    if coverage.share.span:
        asked += f" ({interval(coverage.share, '.0%').replace(' (', ', ')}"
    said.append(f"{coverage.tested:,} of {asked} could be tested.")
    if (vague := coverage.untestable).value:
        said.append(
            f"The share that is too vague to test, or circular, is {interval(vague, '.0%')}."
        )
    if not result.kept.labelled:
        said.append(say("No item has a label. Give a labelled set {how}.", how=_WITH_REFERENCE))
    elif not coverage.mapped:
        said.append(say("<<Give some a condition yourself: see {--export-map}.|>>"))
    elif coverage.tested:
        said += _verdicts(result)
    premises, noun = result.premises, _noun(result)
    if settled := premises.true + premises.false:
        span = f", which is {interval(premises.false_share, '.0%')}" * bool(
            premises.false_share.span
        )
        said.append(
            f"Of {count(settled, 'claim')} that could be settled, {premises.false:,} "
            f"{'is' if premises.false == 1 else 'are'} false of their own {noun}{span}."
        )
    if rest := premises.unclear + premises.unchecked:
        said.append(f"{count(rest, 'claim')} could not be checked against their own {noun}.")
    caveat = [evidence_caveat(ordinary=result.heading.terms.ordinary)] * bool(coverage.tested)
    return sentences([*filter(None, said), *caveat])


def _verdicts(result: "Evidence") -> Iterator[str]:
    against = labelled(result)
    for verdict, opening in (("borne_out", "Borne out by"), ("opposite", "Contradicted by")):
        found = [each for each in result.principles if each.verdict == verdict]
        names = [
            f'"{shorten(name_of(each, result), 200)}" (share {outcome_of(result)} '
            f"{points(each.adjusted, each.low, each.high).replace(' (', ' points, ')}"
            for each in found[:_NAMED]
        ]
        if found:
            more = f"; and {len(found) - _NAMED} more" * (len(found) > _NAMED)
            yield f"{opening} {against}: {'; '.join(names)}{more}."
        elif verdict == "borne_out":
            yield f"No principle is borne out by {against}."
    tally = [
        f"{verdict_words(verdict)}, {n:,}"
        for verdict in ("depends", "no_evidence", "inconclusive", "too_few")
        if (n := sum(each.verdict == verdict for each in result.principles))
    ]
    if tally:
        yield f"Other principles: {'; '.join(tally)}."


def fit_sentence(result: "Evidence") -> str:
    if not (fit := result.kept.fit):
        return "That cannot be told: it takes tested rules, and 50 unsampled items of each label."
    rules, others = fit.auroc["the rules"], [*fit.auroc.items()][1:]
    unseen = "chemical systems" if result.kept.adjusted_for_ratio else _noun(result, plural=True)
    unseen = f"values of {result.kept.cluster_by}" if result.kept.cluster_by else unseen
    said = [
        f"On {unseen} that the fit had not seen, {count(fit.principles, 'principle')} told the "
        f"labels apart with an AUROC of {interval(rules, '.2f')}, over {rules.n:,}. Chance is 0.5.",
        *(f"From {name} it is {interval(auroc, '.2f')}." for name, auroc in others),
    ]
    if fit.beats_chance:
        top = fit.share_in_top
        said.append(
            f"Of the {top.n:,} that the rules put first, {interval(top, '.0%')} are "
            f"{outcome_of(result)}, against {fit.share_overall:.0%} of all."
        )
    return " ".join(said)


def predictor_sentence(result: "Evidence") -> str | None:
    weighed = [each for each in result.conditions if each.predictor_low is not None]
    if not weighed:
        return (
            None
            if result.is_list
            else "That cannot be told: it takes a larger, unsampled set with prediction scores."
        )
    cited = {rule.condition for rule in result.rules}
    said = _warnings(result)
    for opening, is_cited, findings in (
        ("Cited, and goes with the score", True, ("higher", "lower")),
        ("Cited, and makes no difference to it", True, ("no_evidence",)),
        ("Goes with it, and is cited by no tested rule", False, ("higher", "lower")),
    ):
        found = [
            e
            for e in weighed
            if e.predictor_finding in findings and (e.condition in cited) == is_cited
        ]
        names = "; ".join(each.words or each.condition for each in found[:_NAMED]) or "none"
        said.append(
            f"{opening}: {names}{f'; and {len(found) - _NAMED} more' * (len(found) > _NAMED)}."
        )
    held = (
        "the label"
        + ", the ratio" * result.kept.adjusted_for_ratio
        + " and the other conditions" * (result.kept.method > 1)
    )
    said.append(f"These are associations, with {held} held equal.")
    return sentences([*said, "They do not show what the predictor uses."])


def lay_out(result: "Evidence") -> Layout:
    parts = [*_principles(result), *_data(result), *_predictor(result), *_left_out(result)]
    return [headline(result), *(part for part in parts if isinstance(part, str) or part.rows)]


def _principles(result: "Evidence") -> Iterator[str | Grid]:
    shown = [(name_of(each, result), each) for each in result.principles[:_LISTED]]
    some = (
        f"{len(shown)} of {len(result.principles):,} p" if len(result.principles) > _LISTED else "P"
    )
    yield Grid(
        f"{some}rinciples, and the difference in the share {outcome_of(result)} (points, 95%)",
        [
            "principle",
            *(["rules"] if result.is_list else ["claims", "belief"]),
            "difference",
            "risk ratio",
            "verdict",
        ],
        [
            [
                name,
                *([f"{each.rules:,}"] if result.is_list else [f"{each.claims:,}", _belief(each)]),
                *(points(each.adjusted, each.low, each.high), fixed(each.risk_ratio, ".2f")),
                f"{verdict_words(each.verdict)}: {each.reason}",
            ]
            for name, each in shown
        ],
    )
    yield Grid(
        f"Counterexamples: {outcome_of(result)}, though a borne-out principle is against them",
        ["principle", "count", "such as"],
        [
            [name, f"{c.count:,}", ", ".join(c.names)]
            for name, p in shown
            if (c := p.counterexamples) and c.count
        ],
    )
    yield Grid(
        "Your own rules",
        ["rule", "condition", "verdict"],
        [
            [r.rule, r.condition or "-", f"{verdict_words(r.verdict)}: {r.reason or r.detail}"]
            for r in result.rules
            if not (r.claims or result.is_list)
        ],
    )
    premises, noun = result.premises, _noun(result)
    yield Grid(
        f"Claims that are false of their {noun}: {len(premises.examples)} of {premises.false:,}",
        [noun, "claim", "in fact"],
        [[row.name, shorten(row.claim, 400), row.working or "-"] for row in premises.examples],
    )
    if result.kept.fit:
        yield fit_sentence(result)


def _data(result: "Evidence") -> Iterator[str | Grid]:
    kept, effects = result.kept, {each.condition: each for each in result.conditions}
    source = ", ".join(kept.reference[:3]) + ", ..." * (len(kept.reference) > 3)
    yield (
        f"Conditions were tested on {source or 'the run’s own items'}. "
        + ("" if source else "A larger labelled set can be given " + _WITH_REFERENCE + ". ")
        + "A verdict comes from the closest comparison that has enough data. It needs a difference "
        "that survives control of false discoveries, and that exceeds 97.5% of placebos: "
        "meaningless conditions of the same kind and frequency. 95% of them stay within their band."
        + " With no formulas, a difference may be due to anything that goes with the condition."
        * (not kept.adjusted_for_ratio)
    )
    conditions = [*dict.fromkeys(each.condition for each in result.principles[:_LISTED])]
    conditions += [
        name
        for name, each in effects.items()
        if each.words and name.isidentifier() and name not in conditions
    ]
    tested = [
        effects[name]
        for name in conditions
        if effects[name].n_with and effects[name].n_without and effects[name].finding
    ]
    withins = [*dict.fromkeys(each.within for effect in tested for each in effect.comparisons)]
    rows = []
    for effect in tested:
        sides = (effect.n_p_with, effect.n_with), (effect.n_p_without, effect.n_without)
        cells = {
            each.within: points(each.difference, each.low, each.high)
            + f", band ±{100 * (each.placebo_band or 0):.1f}" * bool(each.placebo_band)
            for each in effect.comparisons
        }
        shares = (f"{p:,} of {n:,} ({p / n:.0%})" for p, n in sides)
        rows.append([effect.condition, *shares, *(cells.get(each, "-") for each in withins)])
    yield Grid(
        f"Each condition: the share {outcome_of(result)}, and the difference under each comparison",
        ["condition", "with it", "without", *map(within_words, withins)],
        rows,
    )


def _predictor(result: "Evidence") -> Iterator[str | Grid]:
    rows = [
        [
            each.words or each.condition,
            points(each.predictor_difference, each.predictor_low, each.predictor_high),
            _GOES_WITH.get(each.predictor_finding or "", "inconclusive"),
        ]
        for each in result.conditions
        if each.predictor_low is not None
    ]
    if rows:
        yield predictor_sentence(result) or ""
    yield Grid(
        "The prediction score with a condition, less that without it, in points",
        ["condition", "difference", "finding"],
        rows[:_LISTED],
    )


def _left_out(result: "Evidence") -> Iterator[str | Grid]:
    reasons, unreadable = result.coverage.reasons, result.kept.unreadable
    examples = {rule.reason: rule for rule in reversed(result.rules)}
    yield Grid(
        "Not tested",
        ["why", "count", "such as"],
        [[reason, f"{n:,}", shorten(examples[reason].rule, 300)] for reason, n in reasons.items()],
    )
    yield Grid(
        f"Unreadable, so left out: {len(unreadable.examples)} of {unreadable.count:,}",
        ["text", "why"],
        [[row["text"], row["reason"]] for row in unreadable.examples],
    )
