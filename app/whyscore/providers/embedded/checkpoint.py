"""Which weights a model's name stands for, and getting them onto this machine."""

import hashlib
import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whyscore.errors import StoppedError, UsageError, WhyscoreError, require
from whyscore.phrases import say

DEFAULT = "HuggingFaceTB/SmolLM3-3B"

_INDEX = "model.safetensors.index.json"
_SMALL_FILES = (
    "added_tokens.json",
    "chat_template.jinja",
    "config.json",
    "generation_config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    _INDEX,
)


def is_embedded(model: str) -> bool:
    return model == "local" or model.startswith("local:")


def full_name(model: str) -> str:
    """Give a name that means the same weights tomorrow, and in any working directory."""
    if not is_embedded(model):
        return model
    source = locate(model)
    return f"local:{source.path if isinstance(source, Folder) else source.label}"


def provider_name(model: str) -> str:
    """Give the weights' revision and the dtype that they run in here. Downloads no weights."""
    require("local")
    revision = locate(model).revision()
    from whyscore.providers.embedded.hardware import best_device, best_dtype

    return f"local:{revision}:{best_dtype(best_device())}"


def locate(model: str) -> "Folder | HubFiles":
    source = DEFAULT if model == "local" else model.removeprefix("local:")
    if not source:
        raise UsageError("Name a model after `local:`, by its Hugging Face id or its folder.")
    path = Path(source).expanduser()
    if path.is_dir():
        return Folder(path.resolve())
    if path.exists() or path.is_absolute() or source.startswith("."):
        raise UsageError(f"{source} is not a folder. `local:` takes a model's folder or hub id.")
    return HubFiles(source)


@dataclass
class Files:
    """A checkpoint whose small files are on disk. Its weights may not be yet."""

    folder: Path
    sizes: dict[str, int]  # bytes of each file of weights

    @property
    def missing(self) -> dict[str, int]:
        return {name: n for name, n in self.sizes.items() if not (self.folder / name).exists()}


@dataclass
class Folder:
    """A checkpoint in a local folder."""

    path: Path

    @property
    def label(self) -> str:
        return self.path.name

    def revision(self) -> str:
        """Give a hash of the small files, and of samples spread through the weights."""
        digest = hashlib.sha256()
        try:
            for name in _SMALL_FILES:
                if name == "config.json" or (self.path / name).exists():
                    digest.update((self.path / name).read_bytes())
            for name in _weight_names(self.path):
                size = (self.path / name).stat().st_size
                digest.update(str(size).encode())
                with (self.path / name).open("rb") as file:
                    for offset in range(0, size, 2**20):
                        file.seek(offset)
                        digest.update(file.read(256))
        except (OSError, ValueError, KeyError) as error:
            raise UsageError(
                f"{self.path} does not hold a model with safetensors weights: {error}"
            ) from error
        return digest.hexdigest()[:40]

    def files(self, revision: str) -> Files:
        if self.revision() != revision:
            raise StoppedError(
                f"The model in {self.path} has changed since this run began. "
                "Put the earlier files back, or start a new run.",
                change=f"--model local:{self.path}",
            )
        names = _weight_names(self.path)
        return Files(self.path, {name: (self.path / name).stat().st_size for name in names})


@dataclass
class HubFiles:
    """A checkpoint on the Hugging Face Hub. `label` is its id there."""

    label: str

    def revision(self) -> str:
        """Give the downloaded commit if there is one, else the newest.

        The revision is part of the cache key, so a new upload must not change it.
        """
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        with self._explained(UsageError):
            config = try_to_load_from_cache(self.label, "config.json")
            if not isinstance(config, str):
                config = hf_hub_download(self.label, "config.json", tqdm_class=_silent_bar())
        return Path(config).parent.name

    def files(self, revision: str) -> Files:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
        from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

        with self._explained(StoppedError):
            folder = self._fetch("config.json", revision).parent
            complete = all((folder / name).exists() for name in _weight_names(folder))
            for name in _SMALL_FILES:
                # The hub's cache also remembers which files a revision lacks.
                if try_to_load_from_cache(self.label, name, revision=revision) is None:
                    try:
                        self._fetch(name, revision)
                    except (HfHubHTTPError, LocalEntryNotFoundError) as error:
                        # Behind a mirror, an absent file looks like no network, but for its cause.
                        answers = (getattr(e, "response", None) for e in (error, error.__cause__))
                        if any(getattr(each, "status_code", None) == 404 for each in answers):
                            continue
                        if not complete:
                            raise
                        break  # No network, but whoever fetched the weights fetched the rest.
            sizes = {}
            for name in _weight_names(folder):
                if (folder / name).exists():
                    sizes[name] = (folder / name).stat().st_size
                else:
                    plan = hf_hub_download(self.label, name, revision=revision, dry_run=True)
                    sizes[name] = plan.file_size or 0
        return Files(folder, sizes)

    def download(self, name: str, revision: str, progress: Callable[[int], None]) -> None:
        with self._explained(StoppedError):
            self._fetch(name, revision, progress)

    def _fetch(
        self, name: str, revision: str, progress: Callable[[int], None] | None = None
    ) -> Path:
        from huggingface_hub import hf_hub_download

        bar = _silent_bar(progress)
        return Path(hf_hub_download(self.label, name, revision=revision, tqdm_class=bar))

    @contextmanager
    def _explained(self, kind: type[WhyscoreError]) -> Iterator[None]:
        from huggingface_hub import errors

        try:
            yield
        except errors.GatedRepoError as error:
            raise kind(
                f"{self.label} is gated. Accept its terms on Hugging Face, and set HF_TOKEN."
            ) from error
        except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
            raise kind(
                f"{self.label} is neither a folder nor a model on Hugging Face. "
                "Check the spelling. A private model needs HF_TOKEN."
            ) from error
        except errors.RemoteEntryNotFoundError as error:
            raise kind(
                f"Hugging Face has no transformers model with safetensors weights at {self.label}."
            ) from error
        except (OSError, errors.HTTPError) as error:  # type: ignore[attr-defined]
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise kind(
                say(
                    "Could not download {label} from Hugging Face: {cause}\nCheck the name and "
                    "the network, or pass a copy with {--model:local:FOLDER}.",
                    label=self.label,
                    cause=cause,
                )
            ) from error


def _weight_names(folder: Path) -> list[str]:
    if (folder / _INDEX).exists():
        return sorted(set(json.loads((folder / _INDEX).read_bytes())["weight_map"].values()))
    return ["model.safetensors"]


def _silent_bar(progress: Callable[[int], None] | None = None) -> Any:
    """Give a progress bar for the hub's client that draws nothing, and reports bytes received."""
    from tqdm import tqdm

    class SilentBar(tqdm):  # type: ignore[misc]
        def __init__(self, **_: Any) -> None:
            super().__init__(disable=True, file=io.StringIO())

        def update(self, n: float | None = 1) -> None:
            if progress:
                progress(int(n or 0))

    return SilentBar
