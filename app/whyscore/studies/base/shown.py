"""A study's result, as Python's caller gets it."""

import json
import os
from functools import cached_property
from typing import Any

import pandas as pd

from whyscore.defaults import COLUMN_MM
from whyscore.exports.formats import as_json
from whyscore.log import printable
from whyscore.studies.base import plots
from whyscore.studies.base.figure_files import FigureFiles
from whyscore.studies.base.layout import as_html, with_commands
from whyscore.studies.base.result import Result, as_data, as_row
from whyscore.wording import BELIEF


class AnalysisResult:
    """The findings of one analysis: as data, as text for reading, and as figures."""

    def __init__(self, result: Result) -> None:
        self._result, self._layout = result, result.lay_out()

    def to_dict(self) -> dict[str, Any]:
        """Give what the command prints with --json."""
        return dict(json.loads(as_json(as_data(self._result))))

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Data frames by name. A figure comes as `value`, `low`, `high` and its count `n`."""
        found = self._result.tables().items()
        frames = {name: pd.json_normalize([*map(as_row, rows)], sep="_") for name, rows in found}
        # A column with no value at all would otherwise hold objects, which arithmetic refuses.
        return {
            name: frame.astype(dict.fromkeys(frame.columns[frame.isna().all()], float))
            for name, frame in frames.items()
        }

    @cached_property
    def figures(self) -> dict[str, Any]:
        """Matplotlib figures by name. One with nothing to show is left out."""
        return plots.draw_all(self._result.plots())

    def save_figures(
        self,
        folder: str | os.PathLike[str],
        format: str = "svg",
        width: float = COLUMN_MM,
        *,
        overwrite: bool = False,
    ) -> None:
        """Write each figure into the folder, as svg, pdf or png, `width` millimetres wide."""
        given = {"plots": folder, "format": format, "width": width, "overwrite": overwrite}
        FigureFiles.of(given).save(self.figures)

    def __repr__(self) -> str:
        parts = (
            part
            if isinstance(part, str)
            else f"{part.title}\n"
            + pd.DataFrame(part.rows, columns=part.columns).to_string(index=False)
            for part in (*with_commands(self._layout), BELIEF)
        )
        return printable("\n\n".join(parts))

    def _repr_html_(self) -> str:
        images = (
            f'<img alt="{name}" src="{plots.data_url(plots.as_svg(figure))}">'
            for name, figure in self.figures.items()
        )
        return as_html([*self._layout, BELIEF]) + "".join(images)
