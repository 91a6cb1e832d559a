"""The evidence in words and tables."""

from collections.abc import Iterator

from whyscore.method.verdicts import evidence_caveat, verdict_words
from whyscore.phrases import say, sentences
from whyscore.studies.base.layout import Grid, Layout, fixed, interval, marked
from whyscore.studies.base.result import run_again
from whyscore.studies.evidence.findings import Json
from whyscore.wording import count

_NAMED = 4  # principles in a sentence
_WITH_REFERENCE = say("<<with {--reference}|under “Run it again”>>")
_MOVES = {"higher": "raises it", "lower": "lowers it", "no_evidence": "no evidence"}


def principle_words(principle: Json, result: Json) -> str:
    helps = principle["direction"] == "easier"
    if result["chemistry"]:
        return f"{principle['title']} {'helps' if helps else 'hinders'}"
    return f"{principle['title']} favours {result['terms'].name('P' if helps else 'U')}"


def _points(value: float | None) -> str:
    return fixed(None if value is None else 100 * value, "+.1f")


def _span(effect: Json) -> str:
    if effect["low"] is None:
        return "-"
    return f"{_points(effect['adjusted'])} ({_points(effect['low'])} to {_points(effect['high'])})"


def _band(effect: Json) -> str:
    return "-" if effect["placebo_high"] is None else f"±{100 * effect['placebo_high']:.1f}"


def _belief(principle: Json) -> str:
    value = principle["belief"].value
    shown = "over 0.99" if value is not None and value > 0.99 else fixed(value, ".2f")
    return marked(shown, principle["one_sided"])


def _outcome(result: Json) -> str:
    return "made" if result["chemistry"] else f"labelled {result['terms'].name('P')}"


def _caveat(result: Json) -> str:
    return evidence_caveat(ordinary=result["terms"].ordinary)


def _listed(names: list[str]) -> str:
    more = f"; and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return "; ".join(names[:_NAMED]) + more


def _warnings(result: Json) -> list[str]:
    notes = ["Out of date: the run has changed since.", run_again("evidence")] * result["stale"]
    if reason := result["not_representative"]:
        said = (
            "The run's items cannot stand for its input, since {reason}. "
            "Give <<{--reference:FILE}|a labelled set under “Run it again”>>."
        )
        notes.append(say(said, reason=reason))
    return notes


def headline(result: Json) -> str:
    coverage, premises, noun = result["coverage"], result["premises"], result["terms"].noun
    said = _warnings(result)
    said.append(
        f"{coverage['mapped']:,} of {count(coverage['claims'], 'reason')} "
        f"({coverage['share']:.0%}) rest on a condition that can be computed."
    )
    if not coverage["mapped"]:
        return sentences(
            [*said, say("So nothing was tested.<< Map some yourself with {--export-map}.|>>")]
        )
    against = f"{result['labelled']:,} labelled {result['terms'].nouns}"
    for verdict, opening in (
        ("borne_out", f"Borne out by {against}"),
        ("opposite", f"Contradicted by {against}"),
        ("no_evidence", "Not borne out"),
        ("too_few", "Too few to test"),
    ):
        names = [
            f'"{principle_words(each, result)}"{_figures(each, result)}'
            for each in result["principles"]
            if each["verdict"] == verdict
        ]
        if names:
            said.append(f"{opening}: {_listed(names)}.")
        elif verdict == "borne_out" and not result["labelled"]:
            said.append(say("No item has a label. Give a labelled set {how}.", how=_WITH_REFERENCE))
        elif verdict == "borne_out":
            said.append(f"No principle is borne out by {against}.")
    share = premises["false_share"]
    span = "" if share.low is None else f" ({interval(share, '.0%').replace(' (', ', ')}"
    these = "this one" if coverage["mapped"] == 1 else f"these {coverage['mapped']:,} reasons"
    said.append(
        f"Of {these}, {premises['false']:,}{span} "
        f"{'is' if premises['false'] == 1 else 'are'} false of their own {noun}, and "
        f"{premises['unclear']:,} cannot be settled."
    )
    return sentences([*said, _caveat(result)])


def _figures(principle: Json, result: Json) -> str:
    if principle["verdict"] == "too_few":
        return ""
    said = f"belief {_belief(principle)} in {count(principle['claims'], 'claim')}"
    if principle["verdict"] != "no_evidence":
        low, high = _points(principle["low"]), _points(principle["high"])
        said += (
            f"; share {_outcome(result)} {_points(principle['adjusted'])} points, {low} to {high}"
        )
    return f" ({said})"


def predictor_headline(result: Json) -> str:
    if not any(row["predictor_finding"] not in (None, "too_few") for row in result["conditions"]):
        return "That cannot be told: it takes a larger, unsampled set with prediction scores."
    titles = {row["condition"]: row["title"] for row in result["conditions"]}
    uncited = [titles[name] for name in result["moving_and_uncited"]]
    used = [
        row["title"]
        for row in result["conditions"]
        if row["claims"] and row["predictor_finding"] in ("higher", "lower")
    ]
    said = _warnings(result) + [
        f"{opening}: {', '.join(names) or 'none'}."
        for opening, names in (
            ("Cited, and moves the prediction score", used),
            (
                "Cited and idle, no more than a placebo",
                [titles[n] for n in result["cited_and_idle"]],
            ),
            ("Moves it, and no mapped reason cites it", uncited),
        )
    ]
    ratio = result["ratio"]
    if ratio and ratio["predictor_finding"] in ("higher", "lower"):
        said.append(
            f"The ratio itself moves it too: {' or '.join(ratio['commonest'][:_NAMED])}"
            f"{' and other common ratios' * (len(ratio['commonest']) > _NAMED)} "
            f"by {_span(ratio['predictor'])} points."
        )
    return sentences([*said, "This is observed at equal label, and is no experiment."])


def lay_out(result: Json) -> Layout:
    parts = [*_principles(result), *_data(result), *_predictor(result), *_left_out(result)]
    shown = [part for part in parts if isinstance(part, str) or part.rows]
    return [headline(result), *shown]


def _principles(result: Json) -> Iterator[str | Grid]:
    principles = [(principle_words(each, result), each) for each in result["principles"]]
    yield Grid(
        f"Principles, and differences in the share {_outcome(result)}, in points (95% intervals)",
        ["principle", "claims", "belief", "difference", "placebos", "verdict"],
        [
            [
                words,
                f"{each['claims']:,}",
                _belief(each)
                if each["belief"].low is None
                else marked(interval(each["belief"], ".2f"), each["one_sided"]),
                _span(each),
                _band(each),
                verdict_words(each["verdict"]),
            ]
            for words, each in principles
        ],
    )
    yield Grid(
        f"Counterexamples: {_outcome(result)}, though the principle is against them",
        ["principle", "count", "such as"],
        [
            [words, f"{found['count']:,}", ", ".join(found["names"])]
            for words, each in principles
            if (found := each["counterexamples"]) and found["count"]
        ],
    )
    premises, noun = result["premises"], result["terms"].noun
    yield Grid(
        f"Reasons that are false of their own {noun}: "
        f"{len(premises['examples'])} of {premises['false']:,}",
        [noun, "rule", "in fact"],
        [[row["name"], row["rule"], row["working"]] for row in premises["examples"]],
    )


def _data(result: Json) -> Iterator[str | Grid]:
    def share(row: Json, side: str) -> str:
        n, p = row[f"n_{side}"], row[f"n_p_{side}"]
        return f"{p:,} of {n:,} ({p / n:.0%})" if n else "-"

    source = ", ".join(result["reference"][:3]) + ", ..." * (len(result["reference"]) > 3)
    yield (
        f"Conditions were tested on {source or 'the run’s own items'}. "
        + ("" if source else "A larger labelled set can be given " + _WITH_REFERENCE + ". ")
        + (
            "An adjusted difference compares compounds of one ratio, such as 1:1:2, and its "
            "interval allows for compounds that share their elements. Placebos are equally common "
            "conditions on random elements."
            if result["adjusted_for_ratio"]
            else "Nothing is adjusted for, since the items have no formulas: a difference may be "
            "due to anything that goes with the condition. Placebos are random sets of items."
        )
        + " A verdict needs an interval clear of the range of 95% of placebos, and one sign under "
        "every adjustment and definition."
    )
    rows = [row for row in result["conditions"] if row["n_with"] or row["n_without"]]
    yield Grid(
        f"Every condition against the data: the share {_outcome(result)}, and differences (points)",
        ["condition", "with it", "without", "raw", "adjusted", "placebos", "finding"],
        [
            [
                *(row["title"], share(row, "with"), share(row, "without")),
                *(_points(row["difference"]), _span(row), _band(row)),
                row["finding"]
                if row["finding"] in ("higher", "lower")
                else f"none: {row['reason']}",
            ]
            for row in rows
        ],
    )


def _predictor(result: Json) -> Iterator[str | Grid]:
    yield "The predictor. " + predictor_headline(result)
    yield Grid(
        "How often a condition is cited, and how far it moves the prediction score (points)",
        ["condition", "claims", "difference", "placebos", "finding"],
        [
            [
                row["title"],
                f"{row['claims']:,}",
                _span(moved),
                _band(moved),
                _MOVES[moved["finding"]],
            ]
            for row in result["conditions"]
            if (moved := row["predictor"])
            and moved["low"] is not None
            and moved["finding"] in _MOVES
        ],
    )


def _left_out(result: Json) -> Iterator[str | Grid]:
    coverage, unreadable = result["coverage"], result["unreadable"]
    if reasons := coverage["reasons"]:
        yield f"Not mapped: {'; '.join(f'{reason} ({n:,})' for reason, n in reasons.items())}."
    yield Grid(
        "The largest themes left unmapped",
        ["theme", "claims", "one of its rules"],
        [[row["theme"], f"{row['claims']:,}", row["rule"]] for row in coverage["unmapped_themes"]],
    )
    yield Grid(
        f"Unreadable, so left out: {len(unreadable['examples'])} of {unreadable['count']:,}",
        ["text", "why"],
        [[row["text"], row["reason"]] for row in unreadable["examples"]],
    )
