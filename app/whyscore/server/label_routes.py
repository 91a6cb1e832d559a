"""The routes through which a rater labels rules. None of them gives a score."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, StringConstraints

from whyscore.server import bodies, labelling
from whyscore.server.routes import Served

router = APIRouter()

Word = Literal["true", "false", "unsure"]
Rater = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=100, pattern=r"^[^\x00-\x1f\x7f-\x9f]+$"),
]


class Sample(BaseModel):
    """Which rules to label, and who will."""

    rater: Rater
    size: int = Field(default=100, ge=1, le=2000)
    seed: int = Field(default=0, ge=0, lt=2**32)


class SampledRule(BaseModel):
    """A rule, with the label that this rater has given it."""

    id: int
    rule: str
    label: Word | None


class GivenLabel(bodies.RequestBody):
    """One rater's word on a rule of the sample."""

    rater: Rater
    id: int = Field(ge=0, lt=2**63)
    rule: bodies.Text
    label: Word


@router.get("/runs/{name}/labels", response_model=list[SampledRule])
def sample_rules(name: str, asked: Annotated[Sample, Query()], service: Served) -> Any:
    """A seeded sample of the run's rules, which is the same for every rater."""
    return labelling.sample(service.database, name, asked.rater, asked.size, asked.seed)


@router.post("/runs/{name}/labels", status_code=204)
def label_rule(name: str, given: GivenLabel, service: Served) -> None:
    """Store a label in rule_labels, in place of the rater's earlier one."""
    labelling.save(service.database, name, given.rater, given.id, given.rule, given.label)
