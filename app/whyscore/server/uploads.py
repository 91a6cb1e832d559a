"""What an upload holds, and what it would do to a run, for a user to see before it starts."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from whyscore.engine.estimate import Estimate
from whyscore.inputs.first_rows import FirstRows
from whyscore.method.calls import Failed
from whyscore.method.splitting import split_explanation
from whyscore.phrases import worded
from whyscore.runs.plan import Plan


@dataclass
class Question:
    code: str
    summary: str
    # The field that agrees to it.
    setting: str


@dataclass
class FirstClaim:
    keyword: str | None
    text: str
    # Whether the judge will first be asked if it is a reason.
    loose: bool


@dataclass
class LeftOutPart:
    kind: str
    text: str


class FirstExplanation(BaseModel):
    """How the first explanation will be split, or why it cannot be."""

    formula: str | None
    claims: list[FirstClaim] = []
    left_out: list[LeftOutPart] = []
    problem: str | None = None


class Preview(BaseModel):
    """What an upload would take, before anything is sent."""

    run: str
    exists: bool = Field(description="Whether the upload would change a stored run.")
    model: str
    judge_model: str
    columns: dict[str, str] = Field(description="The column that took each role.")
    notes: list[str]
    page_notes: list[str] = Field(description="The notes, as the page words them.")
    estimate: Estimate
    needs_approval: bool
    max_cost: float | None = Field(description="The ceiling that the run would have.")
    changes: dict[str, int] = Field(description="The rows to be `added`, `edited` and `removed`.")
    blanks: int = Field(description="Rows that will fail, since their explanation is blank.")
    questions: list[Question] = Field(description="What must be agreed to.")
    first_rows: FirstRows | None = Field(description="Of the first table. A 400 has it in `facts`.")
    first_explanation: FirstExplanation | None


def preview_of(planned: Plan, rows: FirstRows | None) -> Preview:
    imports, design = planned.imports, planned.spec.design
    advice = (each.facts["advice"] for each in planned.questions)
    return Preview(
        run=planned.name,
        exists=planned.existing is not None,
        model=design.endpoint("extract").model,
        judge_model=design.endpoint("check").model,
        columns=next((roles for _, roles in imports.roles), {}),
        notes=[worded(note, "python") for note in imports.notes],
        page_notes=[said for note in (*imports.notes, *advice) if (said := worded(note, "page"))],
        estimate=planned.estimate,
        needs_approval=planned.is_large and not planned.is_approved,
        max_cost=planned.spec.max_cost,
        changes=imports.changes.counts(),
        blanks=imports.blanks,
        questions=[
            Question(q.code, q.facts["summary"], q.facts["setting"]) for q in planned.questions
        ],
        first_rows=rows,
        first_explanation=_first_explanation(planned),
    )


def _first_explanation(planned: Plan) -> FirstExplanation | None:
    item = next((item for item in planned.imports.stage.items() if item.explanation), None)
    if not (item and item.explanation):
        return None
    try:
        split = split_explanation(item.explanation)
    except Failed as failure:
        return FirstExplanation(formula=item.formula, problem=failure.detail or failure.reason)
    loose = {passage.claim for passage in split.passages}
    return FirstExplanation(
        formula=item.formula,
        claims=[FirstClaim(*claim, claim in loose) for claim in split.claims],
        left_out=[LeftOutPart(*part) for part in split.left_out],
    )
