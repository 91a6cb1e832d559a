"""One run as data frames, read from one snapshot."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy import Connection, text

from whyscore.analysis.layout import Result
from whyscore.store.items import sources_of
from whyscore.store.runs import RunRecord, get_run

AGGREGATES = ("mean_p", "min_p", "product_p", "geomean_p", "all_true_low")
CLASSES = ("supported", "rejected", "contradictory", "neither")

_ITEMS = f"""
SELECT items.id AS pk, items.item_id, items.formula, items.label, items.status, items.source_id,
    COALESCE(items.prediction, predictions.prediction) AS prediction,
    COALESCE(items.prediction_score, predictions.score) AS score,
    COALESCE(items.prediction, '') || '/' || COALESCE(items.label, '') AS sampled_cell,
    CASE WHEN items.description IS NULL THEN 'formula' ELSE 'structure' END AS saw,
    COALESCE(predictions.model, items.prediction_model) AS prediction_model,
    explanations.model AS explanation_model, n_claims, {", ".join(AGGREGATES)}
FROM items
LEFT JOIN predictions ON predictions.item_id = items.id
LEFT JOIN explanations ON explanations.item_id = items.id
WHERE items.run_id = :run ORDER BY items.item_id"""

_CLAIMS = """
SELECT claims.id AS claim_id, items.id AS pk, claims.position, rules.hedged, negations.consistency,
    a.p AS p_true, a.one_sided, b.p AS p_negation_true, members.similarity,
    themes.number AS theme, themes.name AS theme_name {texts}
FROM items
JOIN claims ON claims.explanation_id = items.id
JOIN rules ON rules.claim_id = claims.id
LEFT JOIN negations ON negations.claim_id = claims.id
LEFT JOIN checks AS a ON a.claim_id = claims.id AND a.subject = 'rule'
LEFT JOIN checks AS b ON b.claim_id = claims.id AND b.subject = 'negation'
LEFT JOIN theme_members AS members ON members.claim_id = claims.id
LEFT JOIN themes ON themes.id = members.theme_id
WHERE items.run_id = :run ORDER BY items.item_id, claims.position"""
_TEXTS = {"claim": "claims.text", "rule": "rules.text", "negation": "negations.text"}


@dataclass
class Study:
    run: RunRecord
    # One row for each item, with counts of its claims of each kind.
    items: pd.DataFrame
    # One row for each claim that has a rule, with its item's id, formula, prediction and label.
    claims: pd.DataFrame
    # The input's items in each cell, such as "U/P". More than the run has, after --sample.
    population: dict[str, int]

    @property
    def scored(self) -> pd.DataFrame:
        return self.items[self.items.mean_p.notna()]

    @property
    def is_sampled(self) -> bool:
        return sum(self.population.values()) > len(self.items)

    def heading(self) -> Result:
        return {"run": self.run.name, "provisional": bool((self.items.status == "pending").any())}

    def cell_sizes(self) -> dict[tuple[str, str], float]:
        """By prediction and label. A prediction that the run made itself is scaled up from it."""
        items = self.items
        imported = items.groupby("sampled_cell").pk.transform("size")
        stands_for = items.sampled_cell.map(self.population) / imported
        sizes = stands_for.groupby([items.prediction.fillna(""), items.label.fillna("")]).sum()
        return {cell: float(size) for cell, size in sizes.items()}


def load_study(connection: Connection, name: str | None, *texts: str) -> Study:
    """`texts` names which of claim, rule and negation to load. They take most of the memory."""
    run = get_run(connection, name)

    def frame(query: str, numbers: list[str]) -> pd.DataFrame:
        found = pd.read_sql(text(query), connection, params={"run": run.id})
        return found.astype(dict.fromkeys(numbers, float) | {"pk": "int64"})

    items = frame(_ITEMS, ["score", "n_claims", *AGGREGATES])
    wanted = "".join(f", {_TEXTS[name]} AS {name}" for name in texts)
    numbers = ["p_true", "p_negation_true", "one_sided", "hedged", "theme", "similarity"]
    claims = frame(_CLAIMS.format(texts=wanted), numbers)
    kinds = {name: claims.consistency == name for name in CLASSES}
    kinds |= {"paired": claims.consistency.notna(), "checked": claims.p_true.notna()}
    kinds |= {"hedged": claims.hedged == 1, "one_sided": claims.one_sided == 1}
    counts = pd.DataFrame(kinds).groupby(claims.pk).sum().reindex(items.pk, fill_value=0)
    items[list(kinds)] = counts.to_numpy(dtype=np.float64)
    claims = claims.merge(
        items[["pk", "item_id", "formula", "prediction", "label"]], on="pk", how="left"
    )

    sources = sources_of(connection, run.id)
    sampled = [source_id for source_id, source in sources.items() if source.cells]
    population = Counter(items.sampled_cell[~items.source_id.isin(sampled)])
    for source_id in sampled:
        population.update(sources[source_id].cells)
    # Rows may have joined the run since the sample was counted.
    return Study(run, items, claims, dict(population | Counter(items.sampled_cell)))


def records(frame: pd.DataFrame, *columns: str) -> list[Result]:
    part = frame[list(columns)].astype(object)
    return list(part.where(part.notna(), None).to_dict("records"))
