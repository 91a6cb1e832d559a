"""Every analysis, in the order of the report. This file imports no pandas, so --help is quick.

An entry gives its module a command, a method of `Run`, a route and a section of the report.
The module has:

    analyze(study, **parameters)  a result that JSON can hold, or None if its work has not been run
    lay_out(result)               paragraphs and formatted tables, for reading
    tables(result)                lists of rows by name, with numbers as numbers
    ANSWERS                       for the top of the report: {question: function(result) -> text}
    FIGURES                       if it has any: {name: plots.Plot}

`analyze` only reads. Whatever writes or pays is the entry's `first`.
"""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model

from whyscore.defaults import ALPHA, PRECISION
from whyscore.errors import require


def _parameters(**fields: Any) -> type[BaseModel]:
    config = ConfigDict(extra="forbid", allow_inf_nan=False)
    return create_model("Parameters", __config__=config, **fields)


def _parameter(kind: Any, default: Any, metavar: str, help: str, **bounds: Any) -> Any:
    """One whose default is `...` is required, and is a positional argument of the command."""
    return kind, Field(default, title=metavar, description=help, **bounds)


class Analysis(NamedTuple):
    """One question about a run, and what it takes to ask it."""

    module: str
    help: str
    # Its heading in the report. Without one, it is not in the report.
    section: str = ""
    parameters: type[BaseModel] = _parameters()
    # Which of claim, rule and negation it needs the text of.
    texts: tuple[str, ...] = ()
    # "module:function" that the command and the method call before `analyze`, as
    # function(settings, **first_parameters). A route and the report never call it. It returns
    # None to go on to `analyze`, or else what to show: a result, a message, or an `Estimate`.
    first: str = ""
    first_parameters: type[BaseModel] = _parameters()
    # The settings, by name or group, that `first` heeds. They become flags.
    settings: tuple[str, ...] = ()
    # What to say when `analyze` gives None.
    not_run: str = ""
    # The name of a positional argument that takes the place of --run.
    run_argument: str = ""
    run_help: str = "Needed if the database has several runs."
    # A figure that the command saves, to --plot or else under the name of its FILE.
    plot: str = ""

    @property
    def fields(self) -> dict[str, Any]:
        return self.first_parameters.model_fields | self.parameters.model_fields

    def load(self) -> Any:
        require("analysis")
        return import_module(f"whyscore.analysis.{self.module}")


_CALIBRATED = _parameter(bool, False, "", "Use p_calibrated, from `calibrate --fit`.")
# The settings of work that pays for calls.
_SPENDING = ("speed", "money", "action")

_ALPHA = _parameter(float, ALPHA, "X", "The share of label U that is in fact P.", gt=0, lt=1)
_Runs = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
# Both for the command `compare`, which keeps its result, and for the route, which only reads.
_COMPARED = _parameters(
    other=_parameter(_Runs, ..., "B [C]...", "The runs to compare with.", min_length=1),
    top=_parameter(int, 10, "N", "Rows to list.", ge=0),
    alpha=_ALPHA,
)

ANALYSES = {
    "evidence": Analysis(
        "evidence",
        "Test the reasons: are they true of their item, of the data, and of the predictor?",
        "Evidence",
        texts=("rule",),
        first="whyscore.api.evidence.gathering:gather",
        first_parameters=_parameters(
            reference=_parameter(
                list[Path], [], "FILE", "A labelled set to test against. The run keeps it."
            ),
            conditions=_parameter(
                Path | None, None, "FILE", "A TOML file of conditions on your own columns."
            ),
            map=_parameter(
                Path | None, None, "FILE", "Your map of rules to conditions. It wins, and is kept."
            ),
            export_map=_parameter(
                Path | None, None, "FILE", "Write the map as .csv or .xlsx, to correct it."
            ),
            no_reference=_parameter(
                bool, False, "", "Set the run's reference aside, and test on its own items."
            ),
        ),
        settings=(*_SPENDING, "column", "encoding"),
        not_run="The reasons are not tested against the data yet. Run `whyscore evidence`.",
    ),
    "summary": Analysis(
        "summary",
        "Mean belief and consistency, with intervals, and how many more items would narrow them.",
        "Belief and precision",
        _parameters(
            precision=_parameter(
                float, PRECISION, "X", "The half-width of the interval to plan for.", gt=0, lt=1
            ),
            calibrated=_CALIBRATED,
        ),
    ),
    "controls": Analysis(
        "controls",
        "Set belief against placebo rules, paraphrases and the opposite prediction.",
        "Controls",
        texts=("rule",),
        first="whyscore.api.controls:run_controls",
        first_parameters=_parameters(
            sample=_parameter(int, 200, "N", "Distinct rules to draw.", ge=1, le=10**6),
            seed=_parameter(int, 0, "N", "Another seed gives another sample.", ge=0, lt=2**32),
        ),
        settings=_SPENDING,
        not_run="No control was run, so mean belief has nothing to be set against. "
        "Run `whyscore controls`.",
    ),
    "errors": Analysis(
        "wrong_predictions",
        "Test whether wrong predictions have weaker reasons.",
        "Wrong predictions",
        _parameters(top=_parameter(int, 20, "N", "Rows to list.", ge=0), calibrated=_CALIBRATED),
    ),
    "aggregates": Analysis(
        "aggregates",
        "Compare the five ways to give an explanation one score.",
        "Aggregates",
        _parameters(alpha=_ALPHA),
    ),
    "themes": Analysis(
        "themes",
        "Group the rules by topic, or by your codebook, and store that as the view claim_themes.",
        "Themes",
        texts=("rule",),
        first="whyscore.analysis.grouping:find_themes",
        first_parameters=_parameters(
            count=_parameter(
                int | None,
                None,
                "N",
                "Themes to look for. Default: as many as stand apart.",
                ge=1,
                le=500,
            ),
            export=_parameter(
                Path | None, None, "FILE", "Write the themes as a codebook to correct."
            ),
            codebook=_parameter(
                Path | None, None, "FILE", "Assign the rules to these themes. The run keeps them."
            ),
            regroup=_parameter(bool, False, "", "Set the run's codebook aside, and group afresh."),
        ),
        settings=("encoding",),
        not_run="There are no themes yet. Run `whyscore themes`.",
    ),
    "compare": Analysis(
        "comparison",
        "Set a run against others: another explainer, predictor, judge, recipe or draw.",
        parameters=_COMPARED,
        texts=("claim", "rule", "negation"),
        first="whyscore.analysis.kept_comparisons:compare_and_keep",
        first_parameters=_COMPARED,
        run_argument="A",
    ),
    "comparisons": Analysis(
        "kept_comparisons",
        "What `compare` last found for a run, as its report shows it.",
        "Other runs",
        not_run="This run is not compared with another. Run `whyscore compare A B`, with it as A.",
    ),
    "calibrate": Analysis(
        "calibration",
        "Check the judge on labelled statements, and keep the labels of the run's rules.",
        "The judge",
        first="whyscore.api.calibrating:calibrate_or_export",
        first_parameters=_parameters(
            file=_parameter(Path, ..., "FILE", "The labelled statements."),
            export=_parameter(
                int | None,
                None,
                "N",
                "Write N of the run's rules to FILE, for an expert to label.",
                ge=1,
            ),
            fit=_parameter(
                bool, False, "", "Fit a map on the run's labelled rules, and fill p_calibrated."
            ),
            rater=_parameter(
                str | None,
                None,
                "NAME",
                "Who gave the labels. Needed for the run's own rules, unless FILE names them.",
            ),
        ),
        settings=(
            *_SPENDING,
            *("models", "recipe", "top_logprobs", "judge", "samples"),
            *("limit", "sample", "column", "encoding"),
        ),
        not_run="This judge is not checked against labelled statements. "
        "Run `whyscore calibrate FILE`.",
        run_help="Check this run's judge. Default: the only run's.",
        plot="reliability",
    ),
}
