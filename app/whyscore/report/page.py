"""One HTML file that opens offline."""

import hashlib
import json
from base64 import b64encode
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined
from more_itertools import map_reduce
from sqlalchemy import Connection

from whyscore import wording
from whyscore.method.terms import Terms
from whyscore.phrases import worded
from whyscore.report import methods
from whyscore.report.sections import introduction, section_of, studies_of
from whyscore.store.status import run_statuses
from whyscore.studies.base import plots
from whyscore.studies.base.frames import load_frames
from whyscore.studies.base.layout import Grid, marked

MOST_ROWS, _MOST_CHARACTERS, _LISTED = 2000, 400, 10
_FOLDER = files(__package__)


def build_report(connection: Connection, run: str | None) -> tuple[str, dict[str, plots.Figure]]:
    """Give the HTML, and each figure by name."""
    frames = load_frames(connection, run, "claim", "rule", "negation")
    heading, terms = frames.heading(), frames.terms
    claims = frames.claims[frames.claims.p_true.notna()]
    weakest = claims.nsmallest(_LISTED, "p_true")
    sections = [section_of(study, frames, "report") for study in studies_of(frames)]
    figures = {each.title: each.result.plots() for each in sections if each.result}
    drawn = plots.draw_all({name: p for own in figures.values() for name, p in own.items()})
    appendix = {each.title: each.parts for each in sections if each.parts}
    if len(claims):
        appendix["Weakest claims"] = [_grid(f"{len(weakest)} of {len(claims):,}", weakest, terms)]
        appendix["Contradictory claims"] = _contradictions(claims, terms)
    shown = claims.sample(min(len(claims), MOST_ROWS), random_state=0).sort_index()
    script = (_FOLDER / "report.js").read_text("utf-8")

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    html = environment.from_string((_FOLDER / "report.html").read_text("utf-8")).render(
        run=frames.run.name,
        status=(status := run_statuses(connection, [frames.run])[0]),
        belief=wording.BELIEF,
        introduction=introduction(frames),
        notices=heading.cautions(),
        footnote=heading.bounds.sentence(),
        warnings=[worded(each, "report") for each in status.warnings if each != heading.control],
        briefs=map_reduce((b for each in sections for b in each.briefs), lambda b: b.question),
        glossary=json.loads((_FOLDER / "glossary.json").read_text("utf-8")),
        frames=frames,
        figures=figures,
        appendix=appendix,
        terms=terms,
        images={name: plots.data_url(plots.as_svg(figure)) for name, figure in drawn.items()},
        sections=sections,
        table=_grid("", shown, terms, claim=True),
        claims=len(claims),
        has_items=not frames.items.empty,
        methods=methods.paragraph(frames, status),
        prompts=methods.sent_prompts(connection, frames.run.id, frames.run.design.method),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return html, drawn


def _contradictions(claims: pd.DataFrame, terms: Terms) -> list[str | Grid]:
    if claims.consistency.isna().all():
        return ["No rule has a valid negation that is scored, so none can be tested."]
    both = claims[claims.consistency == "contradictory"]
    both = both.loc[(both.p_true + both.p_negation_true).nlargest(len(both)).index]
    layout: list[str | Grid] = [
        _grid(f"{title}: {min(len(part), _LISTED)} of {len(part):,}", part.head(_LISTED), terms)
        for title, part in (
            ("Not hedged", both[both.hedged == 0]),
            ('Hedged, where "may" and "may not" can both hold', both[both.hedged == 1]),
        )
        if len(part)
    ]
    return layout or ["No rule is believed together with a valid negation."]


def _grid(title: str, claims: pd.DataFrame, terms: Terms, *, claim: bool = False) -> Grid:
    texts = ["claim"] * claim + ["rule", "negation"]
    rows = [
        [
            _short(row["formula"] if pd.notna(row["formula"]) else row["item_id"], 60),
            *(terms.name(_short(row[name])) for name in ("prediction", "label")),
            *(_short(row[name]) for name in texts),
            _belief(row["p_true"], row["one_sided"]),
            _belief(row["p_negation_true"], row["negation_one_sided"]),
            _consistency(row),
        ]
        for row in claims.to_dict("records")
    ]
    figures = ["belief in rule", "in negation", "consistency"]
    return Grid(title, [terms.noun, "predicted", "label", *texts, *figures], rows)


def _belief(p: float, one_sided: float) -> str:
    return marked(wording.probability(p if pd.notna(p) else None), one_sided)


def _consistency(claim: dict[str, Any]) -> str:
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
