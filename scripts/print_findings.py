"""Print the README's three findings, from the recorded study. A test compares the two.

python scripts/print_findings.py
"""

import gzip
import tempfile
import textwrap
from collections import Counter
from pathlib import Path

from sqlalchemy import Connection

import whyscore
from whyscore.store.database import Database
from whyscore.studies.base.frames import load_frames
from whyscore.studies.evidence.result import read_evidence
from whyscore.studies.intervene.result import read_intervention

PACKED = Path(__file__).parents[1] / "examples/study/study.db.gz"


def points(value: float, low: float, high: float) -> str:
    return f"{value * 100:+.1f} points ({low * 100:+.1f} to {high * 100:+.1f})".replace("-", "−")


def of_rules(connection: Connection) -> str:
    found = read_evidence(load_frames(connection, "structures", "rule"))
    verdicts = Counter(rule.verdict for rule in found.rules)
    (cubic,) = (each for each in found.conditions if each.condition == "cubic")
    overall, among = ({c.within: c for c in cubic.comparisons}[key] for key in ("none", "formula"))
    return (
        f"**Comparing like with like can reverse a finding.** Of {found.coverage.claims} "
        f"model-written rules, {found.coverage.tested} could be tested on {overall.n:,} "
        f"structures: {verdicts['borne_out']} are borne out, {verdicts['opposite']} are "
        f"contradicted, {verdicts['no_evidence']} make no difference, and the rest are unsettled. "
        "One is that cubic crystals are easier to make. Being cubic goes with "
        f"{points(overall.difference, overall.low, overall.high)} in the share that is made, but "
        f"with {points(among.difference, among.low, among.high)} among {among.n:,} polymorphs."
    )


def of_predictor(connection: Connection) -> str:
    effects = read_intervention(load_frames(connection, "study"), lists_pairs=False).effects
    cited = max(effects, key=lambda each: each.cited)
    strongest = max(effects, key=lambda each: abs(each.difference or 0))
    first, second = (
        f"{points(each.difference, each.low, each.high)} over {each.n} pairs"
        for each in (cited, strongest)
    )
    return (
        "**A cited reason need not move the model.** Of the conditions that could be tested, "
        f"SmolLM3-3B cites {cited.words} most. In edited formulas, that moves its own score by "
        f"{first}. Adding {strongest.words} moves it by {second}."
    )


def of_judge(run: whyscore.Run) -> str:
    found = run.controls(sample=100).to_dict()["chemical_placebo"]
    fall = points(-found["difference"], -found["high"], -found["low"])
    return (
        "**It does not believe just anything that sounds like chemistry.** Its belief in "
        f"{found['n']} of its own rules changes by {fall} "
        "when their condition becomes a made-up one, such as “a transverse Madelung parity”."
    )


def findings() -> str:
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "study.db")
        db.write_bytes(gzip.decompress(PACKED.read_bytes()))
        # The methods of a run would test again, and the file does not hold the reference sets.
        with Database(str(db)).open().read() as connection:
            said = [of_rules(connection), of_predictor(connection)]
        said.append(of_judge(whyscore.load("study", db=db)))
    return "\n".join(textwrap.fill(f"- {each}", 112, subsequent_indent="  ") for each in said)


if __name__ == "__main__":
    print(findings())
