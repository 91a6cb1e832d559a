"""The form in which the web page gets a run's findings. A view is a part of the page's address."""

from dataclasses import dataclass, field
from typing import Literal

from whyscore.engine.estimate import Estimate


@dataclass
class Share:
    name: str
    share: float
    text: str


@dataclass
class Brief:
    """A question of the first screen. It has no verdict until it has been asked."""

    question: str
    verdict: str | None = None
    sentence: str = ""
    bars: dict[str, list[Share]] = field(default_factory=dict)


@dataclass
class Answer:
    question: str
    answer: str | None


@dataclass
class Link:
    text: str
    view: dict[str, str | int]


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[list[str | Link]]
    anchor: str


@dataclass
class Area:
    """A place that leads to some claims, in shares of its figure from the top left corner."""

    title: str
    view: dict[str, str | int]
    x: float | None
    y: float


@dataclass
class Figure:
    name: str
    caption: str
    image: str
    areas: list[Area]


@dataclass
class Field:
    name: str
    label: str
    kind: Literal["file", "files", "number", "text"]
    is_folded: bool


@dataclass
class Form:
    kind: str
    button: str
    about: str
    fields: list[Field]
    writes: str


@dataclass
class Section:
    kind: str
    title: str
    # None while that is being worked out.
    has_run: bool | None
    briefs: list[Brief]
    answers: list[Answer] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    parts: list[str | Table] = field(default_factory=list)
    forms: list[Form] = field(default_factory=list)
    # Of its work, if that can cost money, or else why that cannot start.
    estimate: Estimate | None = None
    obstacle: str | None = None


@dataclass
class Overview:
    run: str
    introduction: str
    notices: list[str]
    sections: list[Section]
    footnote: str = ""
    # Whether it has its figures. Estimates may still follow.
    is_whole: bool = False
