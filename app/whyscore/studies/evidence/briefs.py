"""The evidence for the first screen."""

from collections import Counter
from textwrap import shorten
from typing import TYPE_CHECKING

from whyscore.stats.intervals import figure
from whyscore.studies.base.layout import interval, points
from whyscore.studies.base.result import Brief, how_many
from whyscore.studies.evidence import text
from whyscore.wording import count

if TYPE_CHECKING:
    from whyscore.studies.evidence.result import Evidence


def of_claims(result: "Evidence") -> Brief:
    found, false = result.premises, result.premises.false_share
    settled, rest = found.true + found.false, found.unclear + found.unchecked
    if not settled:
        said = f"None of the {rest:,} reasons was settled by computing what it states."
        return Brief("Not known", said)
    span = false.span and (1 - false.span[1], 1 - false.span[0])
    share = f": {interval(false, '.0%')}" * bool(span)
    said = (
        f"Of {count(settled, 'reason')} that state something that can be computed, {found.false:,} "
        f"{'is' if found.false == 1 else 'are'} false{share}."
    )
    said += f" The other {rest:,} could not be checked." * bool(rest)
    bars = {"true": found.true, "false": found.false, "not checked": rest}
    verdict = how_many(figure(found.true / settled, span, settled))
    return Brief(
        verdict + " of those checked" * (verdict != "Too few to tell"),
        said,
        {"Reasons": dict(bars)},
    )


def of_principles(result: "Evidence") -> Brief:
    coverage, noun = result.coverage, "rule" if result.is_list else "reason"
    tested = [
        each for each in result.principles if each.verdict and (each.claims or result.is_list)
    ]
    said = f"{coverage.tested:,} of {count(coverage.claims, noun)} could be tested"
    if not tested:
        return Brief("Not known", f"{said} on labelled data.")
    said += f", on {text.labelled(result)}. They come to {count(len(tested), 'principle')}."
    sizes, tally = Counter[str | None](), Counter(each.verdict for each in tested)
    for each in tested:
        sizes[each.verdict] += each.claims or each.rules
    if best := next((each for each in tested if each.verdict == "borne_out"), None):
        said += (
            f" One that holds is “{shorten(text.name_of(best, result), 100)}”: it goes with "
            f"{points(best.adjusted, best.low, best.high)} percentage points in the share "
            f"that is {text.outcome_of(result)}. That need not be cause and effect."
        )
    against = sizes["opposite"] + sizes["no_evidence"]
    bars = {"borne out": sizes["borne_out"], "not borne out": against}
    bars |= {"unsettled": coverage.tested - against - sizes["borne_out"]}
    bars |= {"not tested": coverage.claims - coverage.tested}
    verdict = f"{tally['borne_out']:,} of {count(len(tested), 'principle')}"
    unsettled = tally["too_few"] + tally["inconclusive"] + tally["depends"]
    rest = {"contradicted": tally["opposite"], "with no effect": tally["no_evidence"]}
    if listed := [f"{n:,} {name}" for name, n in (rest | {"unsettled": unsettled}).items() if n]:
        said += f" Of the {'others' if best else 'principles'}: {', '.join(listed)}."
    if unsettled == len(tested):
        verdict = "The data cannot tell"
    return Brief(verdict, said, {f"{noun.capitalize()}s": dict(bars)})
