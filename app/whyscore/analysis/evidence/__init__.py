"""Are the reasons true? Belief in each principle, beside the data and the predictor."""

from whyscore.analysis.evidence.figure import FIGURES
from whyscore.analysis.evidence.principles import analyze, tables
from whyscore.analysis.evidence.text import ANSWERS, lay_out

__all__ = ["ANSWERS", "FIGURES", "analyze", "lay_out", "tables"]
