"""The form in which the web page gets a run's findings. A view is a part of the page's address."""

from dataclasses import dataclass

from whyscore.engine.estimate import Estimate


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
class Section:
    kind: str
    title: str
    has_run: bool
    answers: list[Answer]
    figures: list[Figure]
    parts: list[str | Table]
    # Of its work, if that can cost money, or else why that cannot start.
    estimate: Estimate | None = None
    obstacle: str | None = None


@dataclass
class Overview:
    run: str
    notices: list[str | Table]
    sections: list[Section]
