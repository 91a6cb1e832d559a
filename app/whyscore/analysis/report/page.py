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
from whyscore.analysis.report.page_words import without_commands
from whyscore.analysis.study import load_study
from whyscore.method.terms import Terms
from whyscore.store.status import run_status

MOST_ROWS, _MOST_CHARACTERS, _LISTED = 2000, 400, 10
_FOLDER = files(__package__)


def build_report(connection: Connection, run: str | None) -> tuple[str, dict[str, plots.Figure]]:
    """The HTML, and each figure by name."""
    study = load_study(connection, run, "claim", "rule", "negation")
    heading, terms = study.heading(), study.terms
    claims = study.claims[study.claims.p_true.notna()]
    weakest = claims.nsmallest(_LISTED, "p_true")
    sections = {
        "Weakest claims": [_grid(f"{len(weakest)} of {len(claims):,}", weakest, terms)]
        if len(claims)
        else ["No rule is scored yet."],
        "Contradictory claims": _contradictions(claims, terms),
    }
    answers: dict[str, str] = {}
    figures: dict[str, plots.Plot] = {}
    drawn: dict[str, plots.Figure] = {}
    for entry in (entry for entry in ANALYSES.values() if entry.section):
        module = entry.load()
        result = module.analyze(study, **dict(entry.parameters()))
        not_run = terms.reword(entry.not_run)
        for question, say in module.ANSWERS.items():
            # A question that does not arise in this run has no answer.
            if answer := say(result) if result else not_run:
                answers[terms.reword(question)] = answer
        figures |= (own := getattr(module, "FIGURES", {}))
        if result:
            drawn |= plots.draw_all(own, result, study)
        # The run's notices are given once, at the top of the page.
        layout = without_commands(module.lay_out(result)) if result else [not_run]
        sections[terms.reword(entry.section)] = [
            part for part in layout if part not in notices(heading)
        ]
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
        terms=terms,
        images={name: plots.data_url(plots.as_svg(figure)) for name, figure in drawn.items()},
        sections=sections,
        table=_grid("", shown, terms, claim=True),
        claims=len(claims),
        methods=methods.paragraph(study, status),
        prompts=methods.sent_prompts(connection, study.run.id, study.run.design.method),
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return html, drawn


def _contradictions(claims: pd.DataFrame, terms: Terms) -> Layout:
    if claims.consistency.isna().all():
        return ["No rule has a valid negation that is scored, so none can be tested."]
    both = claims[claims.consistency == "contradictory"]
    both = both.loc[(both.p_true + both.p_negation_true).nlargest(len(both)).index]
    layout: Layout = [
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
