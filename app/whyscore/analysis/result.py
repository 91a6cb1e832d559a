"""What an analysis gives to its caller."""

from functools import cached_property
from typing import Any

from whyscore.analysis import plots
from whyscore.analysis.layout import Result


class AnalysisResult:
    """The findings of one analysis: as data, as text for reading, and as figures."""

    def __init__(self, module: Any, data: Result, study: Any = None) -> None:
        self._module, self._data, self._study = module, data, study
        self.layout = module.lay_out(data)

    def to_dict(self) -> Result:
        """What the command prints with --json."""
        return self._data

    @cached_property
    def figures(self) -> dict[str, Any]:
        """Matplotlib figures by name. One with nothing to show is left out."""
        return plots.draw_all(getattr(self._module, "FIGURES", {}), self._data, self._study)
