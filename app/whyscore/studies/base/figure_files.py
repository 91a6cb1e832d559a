"""Writing figures to files, in a format and at a width that a journal asks for."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from whyscore.defaults import COLUMN_MM
from whyscore.exports.replacing import check_free, replacing
from whyscore.log import log
from whyscore.studies.base.study import Parameters


class FigureFiles(Parameters):
    """Where figures go, and in which form. The flags are made from these fields."""

    plots: Path | None = Field(None, title="FOLDER", description="Also save each figure there.")
    format: Literal["svg", "pdf", "png"] = Field("svg", description="Of the saved figures.")
    width: float = Field(
        COLUMN_MM, ge=70, le=300, title="MM", description="Of the saved figures, in millimetres."
    )
    overwrite: bool = Field(False, description="Replace a file that whyscore did not write.")

    def save(self, figures: Mapping[str, Any]) -> None:
        if not self.plots:
            return
        if not figures:
            log.warning("no_figures", message="There is nothing to draw, so no figure is saved.")
            return
        with suppress(OSError):  # Writing into it then says what is wrong.
            self.plots.mkdir(parents=True)
        paths = [self.plots / f"{name}.{self.format}" for name in figures]
        for path in paths:
            check_free(path, self.overwrite)
        for path, figure in zip(paths, figures.values(), strict=True):
            self.write_figure(path, figure)

    def write_figure(self, path: Path, figure: Any) -> None:
        from whyscore.studies.base.plots import render

        with warnings.catch_warnings(record=True, action="always") as caught:
            self.write(path, render(figure, path.suffix[1:].lower(), self.width))
        if caught:  # such as a character that the font lacks
            log.warning("figure", message=f"{path} may be drawn badly: {caught[0].message}")

    def write(self, path: Path, content: bytes) -> None:
        with replacing(path, self.overwrite) as draft:
            draft.write_bytes(content)
        log.info("wrote", message=f"Wrote {path}.")
