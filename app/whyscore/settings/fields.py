"""Every setting, once. The flags of the command line are made from these fields."""

import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from whyscore import log
from whyscore.errors import UsageError
from whyscore.phrases import setting
from whyscore.settings.types import (
    JsonObject,
    Key,
    Name,
    Names,
    Pairs,
    Paths,
    Prices,
    RecipeSource,
    RunName,
    Sizes,
    Text,
    Url,
)

FILE = Path("whyscore.toml")
_CONSENTS = ("prune", "write_explanations", "overwrite", "accept_served_model")


def _setting(group: str, default: Any, metavar: str, help: str, **bounds: Any) -> Any:
    return Field(
        default, description=help, title=metavar, json_schema_extra={"group": group}, **bounds
    )


class Settings(BaseModel, allow_inf_nan=False, extra="forbid", validate_default=True):
    """What the user chose for one command, from flags, variables and whyscore.toml."""

    db: Text = _setting(
        "common", "whyscore.db", "PATH|URL", "A SQLite file, or a postgresql:// URL."
    )
    log_format: Literal["text", "json"] = _setting(
        "common", "text", "", "Events as sentences, or as one JSON object a line."
    )
    verbose: bool = _setting("common", False, "", "Log every retry too.")
    quiet: bool = _setting("common", False, "", "Show no progress, only warnings.")

    run: RunName | None = _setting(
        "run", None, "NAME", "The run's name. Default: the first input's stem."
    )
    like: Name | None = _setting(
        "run", None, "RUN", "Start from that run's items and settings, its ceiling too."
    )
    opposite: bool = _setting(
        "run",
        False,
        "",
        "With --like: explain the opposite prediction for each item, as a control.",
    )

    model: Name | None = _setting(
        "models",
        None,
        "M",
        'Writes rules and negations, and is the default for the other steps. "local" or '
        '"local:HUB_ID|FOLDER" is the embedded model.',
    )
    judge_model: Name | None = _setting("models", None, "M", "Checks rules and negations.")
    explain_model: Name | None = _setting(
        "models", None, "M", "Explains items that have no explanation."
    )
    predict_model: Name | None = _setting(
        "models", None, "M", "Predicts items that have no prediction either."
    )
    base_url: Url | None = _setting(
        "models", None, "URL", "Any OpenAI-compatible server. Default: OPENAI_BASE_URL, or OpenAI."
    )
    provider: Name | None = _setting(
        "models",
        None,
        "NAME",
        "The name that the server's replies are stored under. Default: its host and port.",
    )
    judge_base_url: Url | None = _setting(
        "models", None, "URL", "Another server for the judge. Its key is WHYSCORE_JUDGE_API_KEY."
    )
    judge_provider: Name | None = _setting(
        "models", None, "NAME", "That server's name in the cache."
    )
    share_key: bool = _setting(
        "models", False, "", "Send OPENAI_API_KEY to the judge's server too."
    )
    reasoning_effort: Name | None = _setting(
        "models", None, "E", 'Default: "none" for OpenAI\'s models that reason, else not sent.'
    )
    extra_body: JsonObject | None = _setting(
        "models", None, "JSON", "More fields for every request to --base-url."
    )
    judge_extra_body: JsonObject | None = _setting(
        "models", None, "JSON", "The same for the judge, in place of --extra-body."
    )

    recipe: RecipeSource | None = _setting(
        "method",
        None,
        "NAME|FILE",
        "The prompts: post, outcome, general, principle, indicates, question, small-model, or a "
        "TOML file. Default: post, or general for the embedded model.",
    )
    temperature: float = _setting(
        "method", 1.0, "T", "For the steps that write text. Checks always use 1.", ge=0, le=2
    )
    top_logprobs: int = _setting("method", 5, "K", "Tokens to list for each check.", ge=1, le=20)
    judge: Literal["logprobs", "sample", "decisions"] = _setting(
        "method",
        "logprobs",
        "",
        "Read belief from logprobs, from sampled verdicts, or from OpenAI's Decisions API.",
    )
    samples: int = _setting(
        "method", 10, "N", "Verdicts for each check, with --judge sample.", ge=2, le=1000
    )
    draw: int = _setting(
        "method",
        0,
        "N",
        "Write and check the rules afresh, as repeat N of the run.",
        ge=0,
        le=1_000_000,
    )
    check_applies: bool = _setting(
        "method", False, "", "Also ask whether each rule's condition holds for its compound."
    )
    check_contradicts: bool = _setting(
        "method", False, "", "Also ask whether each negation contradicts its rule."
    )

    limit: int | None = _setting(
        "input", None, "N", "Import only the first N items.", ge=1, le=10**12
    )
    sample: Sizes | None = _setting(
        "input",
        None,
        "N|CELL=N,...",
        "Import up to N items from each cell (a pair of prediction and label), or a size for "
        "each, as in U/P=396,U/U=800. For calibrate: N statements in all.",
    )
    matched: bool = _setting(
        "input", False, "", "Sample label P, and for each take the label U of nearest score."
    )
    seed: int = _setting("input", 0, "N", "Another seed gives another sample.", ge=0, lt=2**32)
    column: Pairs = _setting(
        "input", {}, "ROLE=NAME", "Give a column a role, or with ROLE= none. May be repeated."
    )
    encoding: Name | None = _setting(
        "input", None, "NAME", "Of the input files, such as gbk or cp949, where it cannot be told."
    )
    join: Paths = _setting("input", [], "FILE", "Attach text or labels by id. May be repeated.")
    threshold: float = _setting(
        "input", 0.5, "X", "The score from which a prediction is P.", ge=0, le=1
    )
    cif_timeout: float = _setting(
        "input", 60, "SECONDS", "For describing one structure.", gt=0, le=86_400
    )

    write_explanations: bool = _setting(
        "input",
        False,
        "",
        "Let a model write explanations though a column holds prose, and fill in blank ones.",
    )
    prune: bool = _setting("input", False, "", "Let the run lose rows that its input has lost.")
    overwrite: bool = _setting("output", False, "", "Replace a file that whyscore did not write.")

    concurrency: int = _setting(
        "speed",
        512,
        "N",
        "The most calls in flight. Below it, the number adapts to latency.",
        ge=1,
        le=20_000,
    )
    rpm: int | None = _setting(
        "speed",
        None,
        "N",
        "A ceiling on requests a minute. Default: learned from headers.",
        ge=1,
        le=10**12,
    )
    tpm: int | None = _setting(
        "speed",
        None,
        "N",
        "A ceiling on tokens a minute. Default: learned from headers.",
        ge=1,
        le=10**15,
    )
    timeout: float = _setting("speed", 120, "SECONDS", "For one call.", gt=0, le=86_400)
    patience: float = _setting(
        "speed", 300, "SECONDS", "How long an outage may last before the run stops.", ge=0
    )
    journal: Literal["wal", "delete"] | None = _setting(
        "speed",
        None,
        "",
        "SQLite's journal. Default: wal on a local disk, and delete on a network disk.",
    )

    max_cost: float | None = _setting(
        "money", None, "USD", "A ceiling on the run's whole cost. It holds until replaced.", ge=0
    )
    price: Prices = _setting(
        "money", {}, "[MODEL=]IN,OUT", "Dollars for a million tokens, for a model of unknown price."
    )

    yes: bool = _setting("action", False, "", "Do not ask before a large run.")
    dry_run: bool = _setting("action", False, "", "Estimate. Sends and writes nothing.")
    offline: bool = _setting("action", False, "", "Send nothing, and use only stored replies.")
    retry_failed: bool = _setting("action", False, "", "Ask again for the steps that failed.")
    keep_going: bool = _setting(
        "action", False, "", "Do not stop when nearly every row fails alike."
    )
    accept_served_model: bool = _setting(
        "action", False, "", "Go on though the server answers with another model than before."
    )
    batch: bool = _setting("action", False, "", "Use the Batch API, at half price.")
    poll_seconds: float = _setting("action", 30, "S", "Between looks at a batch.", gt=0)
    give_up_batch: Names = _setting(
        "action", [], "ID", "Stop waiting for a batch that cannot be fetched. May be repeated."
    )
    queue: bool = _setting("action", False, "", "Hand the run to workers. Needs PostgreSQL.")

    # These have no flag, since other users of a machine can read a command line.
    api_key: Key | None = Field(None, repr=False)
    judge_api_key: Key | None = Field(None, repr=False)
    token: Key | None = Field(None, repr=False)
    redis_url: str | None = _setting(
        "cluster", None, "URL", "Redis, through which workers share one rate limit.", repr=False
    )
    heartbeat: float = _setting(
        "cluster",
        30,
        "SECONDS",
        "After this long without a sign of life, others take a worker's jobs.",
        ge=1,
        le=3600,
    )
    host: Name = _setting(
        "server", "127.0.0.1", "H", "Any address but loopback needs WHYSCORE_TOKEN."
    )
    port: int = _setting("server", 8000, "P", "0 takes a free one.", ge=0, le=65_535)
    allow_host: Names = _setting(
        "server", [], "NAME", "Another name under which clients reach it. May be repeated."
    )
    max_upload_mb: int = _setting("server", 200, "N", "The largest upload.", ge=1)
    sql_seconds: float = _setting("server", 10, "SECONDS", "The longest query.", gt=0, le=3600)

    # The names that came from a flag or an argument. Only those can differ from a stored run.
    _flagged: frozenset[str] = frozenset()

    # The names that came from whyscore.toml, which anyone may have written.
    _filed: frozenset[str] = frozenset()

    def is_filed(self, name: str) -> bool:
        return name in self._filed - self._flagged

    def is_flag(self, name: str) -> bool:
        return name in self._flagged

    def but(self, **flags: Any) -> "Settings":
        changed = self.model_copy(update=flags)
        changed._flagged = self._flagged | set(flags)
        return changed

    def as_defaults(self) -> "Settings":
        """Make defaults of a server's flags, so that they shape new runs and not stored ones."""
        defaults = self.model_copy()
        defaults._flagged = frozenset()
        return defaults


def load_settings(**flags: Any) -> Settings:
    """Take flags, then WHYSCORE_*, then whyscore.toml, then OpenAI's own variables."""
    flags = {name: value for name, value in flags.items() if value is not None}
    variables = {name.lower(): value for name, value in os.environ.items() if value}
    in_env = {n: v for n in Settings.model_fields if (v := variables.get(f"whyscore_{n}"))}
    filed = _read_file()
    openai = {name: os.environ.get(f"OPENAI_{name.upper()}") for name in ("api_key", "base_url")}
    fallback = {name: v for name, v in (openai | filed).items() if v != "" and name not in in_env}
    try:
        settings = Settings.model_validate(fallback | in_env | flags)
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        name = str(problem["loc"][0])
        if name in flags:
            where: str = setting(name)
        elif name in filed and name not in in_env:
            where = f"{FILE}: {name}"
        else:
            where = f"{'WHYSCORE' if name in in_env else 'OPENAI'}_{name.upper()}"
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            near = get_close_matches(name, Settings.model_fields, 1)
            cause = "there is no such setting" + (f". The nearest is {near[0]}" if near else "")
        raise UsageError(where + f": {cause[0].lower()}{cause[1:]}.") from None
    settings._flagged = frozenset(flags)
    settings._filed = frozenset(filed.keys() & fallback.keys() - flags.keys())
    log.style.json = settings.log_format == "json"
    log.style.verbose, log.style.quiet = settings.verbose, settings.quiet
    return settings


def _read_file() -> dict[str, Any]:
    try:
        table = tomllib.loads(FILE.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise UsageError(f"{FILE}: {error}") from None
    filed = {name.replace("-", "_"): value for name, value in table.items()}
    if name := next((name for name in _CONSENTS if name in filed), None):
        raise UsageError(
            f"{FILE} cannot agree for you. Give " + setting(name, True) + " with the command."
        )
    return filed
