"""One run as data frames, read from one snapshot."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from msgspec import Struct, convert
from sqlalchemy import Connection, text

from whyscore.method.steps import optional_checks
from whyscore.method.terms import Terms
from whyscore.stats import bounds
from whyscore.store.items import sources_of
from whyscore.store.runs import RunRecord, get_run
from whyscore.studies.base.result import Bounds, Calibrated, Heading

_Row = TypeVar("_Row", bound=Struct)

AGGREGATES = ("mean_p", "min_p", "product_p", "geomean_p", "all_true_low")
CLASSES = ("supported", "rejected", "contradictory", "neither")
# "May" and "may not" can both hold, so a hedged rule's contradiction is no sure fault.
CONTRADICTIONS = ("contradictory_unhedged", "contradictory_hedged")
_NOT_RANDOM = {
    "matched": "were chosen to match a prediction score, and not at random",
    "limit": "were cut off by a limit, which takes the first rows and no random ones",
    "mixed": "come from separate imports, in which rows had unequal chances of being taken",
}

# `saw` is what the explaining model was shown. `sampled_cell` is the prediction and label as given.
_ITEMS = f"""
SELECT items.id AS pk, items.item_id, items.formula, items.label, items.status, items.source_id,
    COALESCE(items.prediction, predictions.prediction) AS prediction,
    COALESCE(items.prediction_score, predictions.score) AS score,
    COALESCE(items.prediction, '') || '/' || COALESCE(items.label, '') AS sampled_cell,
    CASE WHEN items.description IS NULL THEN 'formula' ELSE 'structure' END AS saw,
    COALESCE(predictions.model, items.prediction_model) AS prediction_model,
    explanations.model AS explanation_model, left_out_share,
    n_claims, {", ".join(AGGREGATES)}
FROM items
LEFT JOIN predictions ON predictions.item_id = items.id
LEFT JOIN explanations ON explanations.item_id = items.id
WHERE items.run_id = :run ORDER BY items.item_id"""

_CLAIMS = """
SELECT claims.id AS claim_id, items.id AS pk, claims.position, rules.hedged, rules.names_compound,
    negations.consistency, negations.form, negations.call_id AS negate_call,
    a.p AS p_true, a.one_sided, a.call_id AS rule_call,
    b.p AS p_negation_true, b.one_sided AS negation_one_sided, b.call_id AS negation_call,
    members.similarity,
    themes.number AS theme, themes.name AS theme_name {texts}
FROM items
JOIN claims ON claims.explanation_id = items.id
JOIN rules ON rules.claim_id = claims.id
LEFT JOIN negations ON negations.claim_id = claims.id
LEFT JOIN checks AS a ON a.claim_id = claims.id AND a.subject = 'rule'
LEFT JOIN checks AS b ON b.claim_id = claims.id AND b.subject = 'negation'
LEFT JOIN theme_members AS members ON members.claim_id = claims.id
LEFT JOIN themes ON themes.id = members.theme_id
WHERE items.run_id = :run AND {wanted} ORDER BY items.item_id, claims.position"""
_CHECK = ", (SELECT p FROM checks WHERE claim_id = claims.id AND subject = '{0}') AS p_{0}"
_TEXTS = {"claim": "claims.text", "rule": "rules.text", "negation": "negations.text"}


@dataclass
class Frames:
    """The items and claims of one run, which every analysis starts from."""

    # For reading more from the same snapshot. It is closed once `analyze` has returned.
    connection: Connection
    run: RunRecord
    # One row for each item, with counts of its claims of each kind.
    items: pd.DataFrame
    # One row for each claim that has a rule, with its item's id, formula, prediction and label.
    claims: pd.DataFrame
    # The input's items in each cell, such as "U/P". More than the run has, after --sample.
    population: dict[str, int]
    # The map that the aggregates of `items` went through, after --calibrated.
    calibrated: Calibrated | None = None

    @property
    def terms(self) -> Terms:
        return self.run.design.method.recipe.terms

    @property
    def scored(self) -> pd.DataFrame:
        return self.items[self.items.mean_p.notna()]

    @property
    def is_sampled(self) -> bool:
        return sum(self.population.values()) > len(self.items)

    @property
    def not_random(self) -> dict[str, str]:
        """The cells whose items cannot stand for the input's, each with the cause."""
        held = self.items.sampled_cell.value_counts()
        return {
            cell: cause
            for cell, cause in sorted(self.run.spec.sampling.not_random.items())
            if 0 < held.get(cell, 0) < self.population.get(cell, 0)
        }

    def why_not_random(self, prediction: str | None = None) -> str | None:
        """Give why the items, or those of one prediction, cannot stand for the input. Or None."""
        items = self.items[self.items.prediction == prediction] if prediction else self.items
        used = set(items.sampled_cell)
        causes = {cell: cause for cell, cause in self.not_random.items() if cell in used}
        said = [
            f"the items in {', '.join(map(self.terms.cell, cells))} {words}"
            for cause, words in _NOT_RANDOM.items()
            if (cells := [cell for cell in causes if causes[cell] == cause])
        ]
        return "; ".join(said) or None

    def aggregate(self, mapped: Callable[[pd.Series], pd.Series] | None = None) -> None:
        """Give each aggregate its `_down` and `_up`: how far one-sided scores could move it.

        With `mapped`, the aggregates become those of the beliefs that it gives.
        """
        claims, items = self.claims[self.claims.pk.isin(self.scored.pk)], self.items
        claims = claims if mapped else claims[claims.pk.isin(items.pk[items.one_sided > 0])]
        beliefs = claims.p_true, *bounds.ends(claims.p_true, claims.one_sided)
        now, least, most = (_aggregates(mapped(p) if mapped else p, claims.pk) for p in beliefs)
        for name in AGGREGATES:
            if mapped:
                items[name] = items.pk.map(now[name]).astype(float)
            # A map may turn beliefs around.
            moves = least[name] - now[name], most[name] - now[name]
            for end, move in (("down", -np.minimum(*moves)), ("up", np.maximum(*moves))):
                items[f"{name}_{end}"] = items.pk.map(move).astype(float).fillna(0)

    def heading(self) -> Heading:
        flags = self.claims[["one_sided", "negation_one_sided"]]
        return Heading(
            run=self.run.name,
            provisional=bool((self.items.status == "pending").any()),
            sampled=self.is_sampled,
            control=self.run.spec.control_notice,
            calibrated=self.calibrated,
            terms=self.terms,
            bounds=Bounds(int(flags.count().sum()), int(flags.sum().sum())),
        )

    def cell_sizes(self) -> dict[tuple[str, str], float]:
        """Give the sizes of the cells, by prediction and label. A prediction that the run made
        itself is scaled up from it.
        """
        items = self.items
        imported = items.groupby("sampled_cell").pk.transform("size")
        stands_for = items.sampled_cell.map(self.population) / imported
        sizes = stands_for.groupby([items.prediction.fillna(""), items.label.fillna("")]).sum()
        found = {cell: float(size) for cell, size in sizes.items()}
        for cell in self.population.keys() - set(items.sampled_cell):  # --sample left it out
            prediction, label = cell.split("/")
            found[prediction, label] = found.get((prediction, label), 0) + self.population[cell]
        return dict(sorted(found.items()))


def load_frames(
    connection: Connection, name: str | None, *texts: str, has_claims: bool = True
) -> Frames:
    """`texts` names which of claim, rule and negation to load. They take most of the memory."""
    run = get_run(connection, name)

    def frame(query: str, numbers: list[str]) -> pd.DataFrame:
        found = pd.read_sql(text(query), connection, params={"run": run.id})
        return found.astype(dict.fromkeys(numbers, float) | {"pk": "int64"})

    items = frame(_ITEMS, ["score", "n_claims", "left_out_share", *AGGREGATES])
    if run.spec.control_of:  # Its predictions are reversed on purpose, so no analysis gets them.
        items[["prediction", "prediction_model"]] = None
    wanted = "".join(f", {_TEXTS[name]} AS {name}" for name in texts)
    wanted += "".join(map(_CHECK.format, optional_checks()))
    numbers = ["p_true", "p_negation_true", "one_sided", "hedged", "theme", "similarity"]
    numbers += ["negation_one_sided", "negate_call", "rule_call", "negation_call"]
    numbers += ["names_compound"]
    numbers += [f"p_{subject}" for subject in optional_checks()]
    claims = frame(_CLAIMS.format(texts=wanted, wanted=f"1 = {has_claims:d}"), numbers)
    counts = count_kinds(claims).reindex(items.pk, fill_value=0)
    items[list(counts)] = counts.to_numpy(dtype=np.float64)
    claims = claims.merge(
        items[["pk", "item_id", "formula", "prediction", "label"]], on="pk", how="left"
    )

    sources = sources_of(connection, run.id)
    sampled = [source_id for source_id, source in sources.items() if source.cells]
    population = Counter(items.sampled_cell[~items.source_id.isin(sampled)])
    for source_id in sampled:
        population.update(sources[source_id].cells)
    # Rows may have joined the run since the sample was counted.
    population |= Counter(items.sampled_cell)
    if run.spec.control_of:  # Its cells name the reversed predictions, and are no input's.
        population = Counter(items.sampled_cell)
    (frames := Frames(connection, run, items, claims, dict(population))).aggregate()
    return frames


def _aggregates(p: pd.Series, pks: pd.Series) -> dict[str, pd.Series]:
    each = p.groupby(pks)
    return {
        "mean_p": each.mean(),
        "min_p": each.min(),
        "product_p": each.prod(),
        "geomean_p": np.exp(np.log(p.clip(lower=1e-300)).groupby(pks).mean()),
        "all_true_low": (each.sum() - (each.size() - 1)).clip(0, each.min()),
    }


def count_kinds(claims: pd.DataFrame) -> pd.DataFrame:
    """Count the claims of each kind in each explanation."""
    hedged, negated = claims.hedged == 1, claims.negate_call.notna()
    kinds = {name: claims.consistency == name for name in CLASSES}
    kinds |= {name: claims.form == name for name in ("changed_condition", "copy")}
    misshapen = kinds["changed_condition"] | kinds["copy"]
    invalid = misshapen | (claims.p_contradicts < 0.5)
    kinds |= {
        "contradictory_hedged": kinds["contradictory"] & hedged,
        "contradictory_unhedged": kinds["contradictory"] & ~hedged,
        "paired": claims.consistency.notna(),
        "negated": negated,
        "invalid_negation": invalid,
        "tested": negated & claims.p_contradicts.notna().any(),  # none without --check-contradicts
        "not_contradicting": invalid & ~misshapen,
        "form_unknown": negated & claims.form.isna() & claims.p_contradicts.isna(),
        "checked": claims.p_true.notna(),
        "hedged": hedged,
        "names_compound": claims.names_compound == 1,
        "has_compound": claims.names_compound.notna(),
        "one_sided": claims.one_sided == 1,
    }
    for subject in optional_checks():
        p = claims[f"p_{subject}"]
        kinds |= {subject: p >= 0.5, f"asked_{subject}": p.notna()}
    return pd.DataFrame(kinds).groupby(claims.pk).sum()


def records(frame: pd.DataFrame, kind: type[_Row]) -> list[_Row]:
    """Give each row as a value of a type whose fields are among the columns."""
    part = frame[list(kind.__struct_fields__)].astype(object)
    return convert(part.where(part.notna(), None).to_dict("records"), list[kind], strict=False)  # type: ignore[valid-type]
