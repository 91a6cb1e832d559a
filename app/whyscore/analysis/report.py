"""One HTML file that opens offline."""

import hashlib
from base64 import b64encode
from collections.abc import Iterable
from datetime import date
from importlib.metadata import version
from importlib.resources import files
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, StrictUndefined
from sqlalchemy import Connection

from whyscore import wording
from whyscore.analysis import aggregates, calibration, plots, summary, themes, wrong_predictions
from whyscore.analysis.layout import Grid, Layout, Result
from whyscore.analysis.resampling import RESAMPLES
from whyscore.analysis.study import Study, load_study
from whyscore.store.findings import load_finding
from whyscore.store.runs import all_runs
from whyscore.store.status import RunStatus, run_status

MOST_ROWS, _MOST_CHARACTERS, _LISTED = 2000, 400, 10
_FOLDER = files(__package__)
_NO_THEMES = "There are no themes yet. Run `whyscore themes`, then make the report again."
_NO_LABELS = "This judge is not checked against labelled statements. Run `whyscore calibrate FILE`."


class Report(NamedTuple):
    html: str
    # SVG by name.
    plots: dict[str, str]


def build_report(connection: Connection, run: str | None) -> Report:
    study = load_study(connection, run, "claim", "rule", "negation")
    overall, errors = summary.summarize(study), wrong_predictions.errors(study)
    compared, grouped = aggregates.compare_aggregates(study), themes.describe_themes(study)
    judged = _calibration(connection, study)
    drawn = {
        "rule-against-negation": plots.rule_against_negation(study),
        "distributions": plots.distributions(study),
        "themes": plots.themes(grouped),
        "reliability": plots.reliability(judged) if judged else None,
    }
    claims = study.claims[study.claims.p_true.notna()]
    contradictory = claims[claims.consistency == "contradictory"]
    excess = contradictory.p_true + contradictory.p_negation_true
    worst, weakest = claims.loc[excess.nlargest(_LISTED).index], claims.nsmallest(_LISTED, "p_true")
    theme_tables = _tables(themes.lay_out(grouped), grouped) if grouped["themes"] else [_NO_THEMES]
    lead = wrong_predictions.candidates_sentence(errors["candidates"])
    shown = claims.sample(min(len(claims), MOST_ROWS), random_state=0).sort_index()
    script = (_FOLDER / "report.js").read_text("utf-8")

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    html = environment.from_string((_FOLDER / "report.html").read_text("utf-8")).render(
        run=study.run.name,
        status=(status := run_status(connection, study.run)),
        belief=wording.BELIEF,
        answers={
            "How far are the reasons believed?": summary.headline(overall),
            "Do wrong predictions have weaker reasons?": errors["sentence"],
            "Are strong reasons a lead?": lead,
            "Which aggregate?": aggregates.headline(compared),
            "What do the rules say?": themes.headline(grouped) if grouped["themes"] else _NO_THEMES,
            "Can the judge be trusted?": calibration.headline(judged) if judged else _NO_LABELS,
        },
        plots={
            name: svg and "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
            for name, svg in drawn.items()
        },
        sections={
            "Weakest claims": _listed(weakest, len(claims), "No rule is scored yet."),
            "Contradictory claims": _listed(
                worst, len(contradictory), "No rule is believed together with its negation."
            ),
            "Belief and precision": _tables(summary.lay_out(overall), overall),
            "Wrong predictions": _tables(wrong_predictions.lay_out(errors), errors),
            "Aggregates": _tables(aggregates.lay_out(compared), compared),
            "Themes": theme_tables,
            "The judge": calibration.lay_out(judged) if judged else [_NO_LABELS],
        },
        table=_grid("", shown, claim=True),
        claims=len(claims),
        methods=_methods(study, status, errors),
        prompts=_prompts(study),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return Report(html, {name: svg for name, svg in drawn.items() if svg})


def _calibration(connection: Connection, study: Study) -> Result | None:
    """The run's own, else the latest of the same judge."""
    judge = study.run.design.endpoint("check")
    same = [run for run in reversed(all_runs(connection)) if run.design.endpoint("check") == judge]
    found = (load_finding(connection, run.id, "calibration") for run in (study.run, *same))
    return next(filter(None, found), None)


def _tables(layout: Layout, result: Result) -> Layout:
    """The page says once that it is provisional."""
    return layout[1:] if result["provisional"] else layout


def _listed(claims: pd.DataFrame, total: int, otherwise: str) -> Layout:
    return [_grid(f"{len(claims)} of {total:,}", claims)] if len(claims) else [otherwise]


def _grid(title: str, claims: pd.DataFrame, *, claim: bool = False) -> Grid:
    texts = ["claim"] * claim + ["rule", "negation"]
    rows = [
        [
            _short(row["formula"] if pd.notna(row["formula"]) else row["item_id"], 60),
            *(_short(row[name]) for name in ("prediction", "label", *texts)),
            *(
                wording.probability(row[p] if pd.notna(row[p]) else None)
                for p in ("p_true", "p_negation_true")
            ),
        ]
        for row in claims.to_dict("records")
    ]
    return Grid(
        title, ["compound", "predicted", "label", *texts, "belief in rule", "in negation"], rows
    )


def _short(text: object, most: int = _MOST_CHARACTERS) -> str:
    if not isinstance(text, str):
        return "-"
    return text if len(text) <= most else text[:most] + "…"


def _methods(study: Study, status: RunStatus, errors: Result) -> str:
    method = study.run.design.method
    reading = (
        f"the share of {method.samples} sampled verdicts"
        if method.samples
        else "the probability of True against False, summed over spellings among the top "
        f"{method.top_logprobs} tokens"
    )
    items, calls = wording.count(status.items, "item"), wording.count(status.calls, "call")
    return (
        f"{items} ({status.scored:,} scored, {status.failed:,} failed, {status.pending:,} pending) "
        f"gave {wording.count(len(study.claims), 'rule')}, by the method of Schrier (2024) and of "
        "Kim, Schrier and Jung (doi:10.1002/anie.202423950). "
        f"{wrong_predictions.models_sentence(errors['models'])} "
        f"Text was written at temperature {method.temperature:g} (recipe {status.recipe}, draw "
        f"{method.draw}). Belief is {reading}. "
        f"Intervals are 95%, from {RESAMPLES:,} resamples of explanations, or from robust standard "
        "errors in the comparison of labels. "
        f"The run began on {status.created_at[:10]}, paid for {calls} at "
        f"{wording.dollars(status.cost_usd)}, and reused {status.cached_calls:,}. "
        f"This report was made on {date.today()} by whyscore {version('whyscore')}."
    )


def _prompts(study: Study) -> Iterable[tuple[str, str]]:
    recipe = study.run.design.method.recipe
    for step in ("predict", "explain", "extract", "negate", "check"):
        for part in ("system", "prompt", "prompt_p", "prompt_u"):
            if text := getattr(getattr(recipe, step), part, None):
                yield f"{step} {part}", text
