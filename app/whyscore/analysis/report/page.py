"""One HTML file that opens offline."""

import hashlib
from base64 import b64encode
from importlib.resources import files
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, StrictUndefined
from sqlalchemy import Connection

from whyscore import wording
from whyscore.analysis import aggregates, calibration, plots, summary, themes, wrong_predictions
from whyscore.analysis.layout import Grid, Layout, Result, bounds_sentence, marked, notices
from whyscore.analysis.report import methods
from whyscore.analysis.study import Study, load_study
from whyscore.store.findings import load_finding
from whyscore.store.runs import all_runs
from whyscore.store.status import run_status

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
        "rule-against-negation": plots.rule_against_negation(study, overall),
        "distributions": plots.distributions(study),
        "themes": plots.themes(grouped),
        "reliability": plots.reliability(judged) if judged else None,
    }
    claims = study.claims[study.claims.p_true.notna()]
    weakest = claims.nsmallest(_LISTED, "p_true")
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
        bounds=bounds_sentence(overall["bounds"]["one_sided"], overall["bounds"]["scores"]),
        sampled=study.is_sampled,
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
            "Contradictory claims": _contradictions(claims),
            "Belief and precision": _tables(summary.lay_out(overall), overall),
            "Wrong predictions": _tables(wrong_predictions.lay_out(errors), errors),
            "Aggregates": _tables(aggregates.lay_out(compared), compared),
            "Themes": theme_tables,
            "The judge": calibration.lay_out(judged) if judged else [_NO_LABELS],
        },
        table=_grid("", shown, claim=True),
        claims=len(claims),
        methods=methods.paragraph(study, status),
        prompts=methods.sent_prompts(connection, study.run.id, study.run.design.method),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return Report(html, {name: svg for name, svg in drawn.items() if svg})


def _calibration(connection: Connection, study: Study) -> Result | None:
    """The run's own, else the latest of the same judge."""
    if own := load_finding(connection, study.run.id, "calibration"):
        return own
    judge = calibration.judge_key(study.run.design)
    for run in reversed(all_runs(connection)):
        found = load_finding(connection, run.id, f"calibration {judge}")
        if not found and calibration.judge_key(run.design) == judge:
            found = load_finding(connection, run.id, "calibration")
        if found:
            return found
    return None


def _tables(layout: Layout, result: Result) -> Layout:
    """The page gives the run's notices once, at its top."""
    return layout[len(notices(result)) :]


def _contradictions(claims: pd.DataFrame) -> Layout:
    if claims.consistency.isna().all():
        return ["No rule has a valid negation that is scored, so none can be tested."]
    both = claims[claims.consistency == "contradictory"]
    both = both.loc[(both.p_true + both.p_negation_true).nlargest(len(both)).index]
    layout: Layout = [
        _grid(f"{title}: {min(len(part), _LISTED)} of {len(part):,}", part.head(_LISTED))
        for title, part in (
            ("Not hedged", both[both.hedged == 0]),
            ('Hedged, where "may" and "may not" can both hold', both[both.hedged == 1]),
        )
        if len(part)
    ]
    return layout or ["No rule is believed together with a valid negation."]


def _listed(claims: pd.DataFrame, total: int, otherwise: str) -> Layout:
    return [_grid(f"{len(claims)} of {total:,}", claims)] if len(claims) else [otherwise]


def _grid(title: str, claims: pd.DataFrame, *, claim: bool = False) -> Grid:
    texts = ["claim"] * claim + ["rule", "negation"]
    rows = [
        [
            _short(row["formula"] if pd.notna(row["formula"]) else row["item_id"], 60),
            *(_short(row[name]) for name in ("prediction", "label", *texts)),
            _belief(row["p_true"], row["one_sided"]),
            _belief(row["p_negation_true"], row["negation_one_sided"]),
            _consistency(row),
        ]
        for row in claims.to_dict("records")
    ]
    figures = ["belief in rule", "in negation", "consistency"]
    return Grid(title, ["compound", "predicted", "label", *texts, *figures], rows)


def _belief(p: float, one_sided: float) -> str:
    return marked(wording.probability(p if pd.notna(p) else None), one_sided)


def _consistency(claim: Result) -> str:
    if claim["form"] in ("changed_condition", "copy"):
        return f"invalid: {claim['form'].replace('_', ' ')}"
    if claim["p_contradicts"] < 0.5:
        return "invalid: no contradiction"
    if pd.isna(claim["consistency"]) and pd.notna(claim["p_negation_true"]):
        return "validity unknown"
    return _short(claim["consistency"])


def _short(text: object, most: int = _MOST_CHARACTERS) -> str:
    if not isinstance(text, str):
        return "-"
    return text if len(text) <= most else text[:most] + "…"
