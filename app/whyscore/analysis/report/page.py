"""One HTML file that opens offline."""

import hashlib
from base64 import b64encode
from importlib.resources import files

import pandas as pd
from jinja2 import Environment, StrictUndefined
from sqlalchemy import Connection

from whyscore import wording
from whyscore.analysis import plots
from whyscore.analysis.layout import Grid, Layout, Result, bounds_sentence, marked, notices
from whyscore.analysis.registry import ANALYSES
from whyscore.analysis.report import methods
from whyscore.analysis.study import load_study
from whyscore.store.status import run_status

MOST_ROWS, _MOST_CHARACTERS, _LISTED = 2000, 400, 10
_FOLDER = files(__package__)


def build_report(connection: Connection, run: str | None) -> tuple[str, dict[str, str]]:
    """The HTML, and each figure's SVG by name."""
    study = load_study(connection, run, "claim", "rule", "negation")
    heading = study.heading()
    claims = study.claims[study.claims.p_true.notna()]
    weakest = claims.nsmallest(_LISTED, "p_true")
    sections = {
        "Weakest claims": _listed(weakest, len(claims), "No rule is scored yet."),
        "Contradictory claims": _contradictions(claims),
    }
    answers: dict[str, str] = {}
    figures: dict[str, plots.Plot] = {}
    drawn: dict[str, str] = {}
    for entry in (entry for entry in ANALYSES.values() if entry.section):
        module = entry.load()
        result = module.analyze(study, **dict(entry.parameters()))
        answers |= {
            q: say(result) if result else entry.not_run for q, say in module.ANSWERS.items()
        }
        figures |= (own := getattr(module, "FIGURES", {}))
        if result:
            drawn |= {n: plots.as_svg(f) for n, f in plots.draw_all(own, result, study).items()}
        # The run's notices are given once, at the top of the page.
        layout = module.lay_out(result) if result else [entry.not_run]
        sections[entry.section] = [part for part in layout if part not in notices(heading)]
    shown = claims.sample(min(len(claims), MOST_ROWS), random_state=0).sort_index()
    script = (_FOLDER / "report.js").read_text("utf-8")

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    html = environment.from_string((_FOLDER / "report.html").read_text("utf-8")).render(
        run=study.run.name,
        status=(status := run_status(connection, study.run)),
        belief=wording.BELIEF,
        bounds=bounds_sentence(heading["bounds"]["one_sided"], heading["bounds"]["scores"]),
        control=heading.get("control"),
        sampled=study.is_sampled,
        answers=answers,
        figures=figures,
        images={name: plots.data_url(svg) for name, svg in drawn.items()},
        sections=sections,
        table=_grid("", shown, claim=True),
        claims=len(claims),
        methods=methods.paragraph(study, status),
        prompts=methods.sent_prompts(connection, study.run.id, study.run.design.method),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return html, drawn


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
