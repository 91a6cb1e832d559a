"""Loading a model by name. One that cannot run on this machine is refused before the download."""

import shutil
from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from whyscore.errors import StoppedError
from whyscore.phrases import say
from whyscore.providers.embedded import hardware
from whyscore.providers.embedded.batching import Batcher
from whyscore.providers.embedded.checkpoint import Files, HubFiles, locate
from whyscore.providers.embedded.network import FAMILIES, Network
from whyscore.providers.embedded.prompts import Prompter
from whyscore.providers.embedded.rounding import can_round

GB = 10**9
_WORKING_MEMORY = 0.5 * GB  # the tokenizer, and one pass
_LEAST_ROW_MEMORY = 0.5 * GB
_ENOUGH_ROW_MEMORY = 2 * GB  # On a processor, more rows than this holds are no faster.
# Smaller models, best first: the memory that each needs, and what to expect of it.
_SMALLER = (
    ("HuggingFaceTB/SmolLM2-1.7B-Instruct", 4.7 * GB, "is a weaker judge"),
    ("HuggingFaceTB/SmolLM2-360M-Instruct", 1.9 * GB, "judges at chance: use it only for a trial"),
)
_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


def load(model: str, name: str, tell: Callable[[str], None], check: Callable[[], None]) -> Batcher:
    """`check` raises when the work should be given up."""
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    source, (revision, dtype) = locate(model), _parse(name)
    files = source.files(revision)
    config = AutoConfig.from_pretrained(files.folder, **_LOCAL)
    tokenizer: Any = AutoTokenizer.from_pretrained(files.folder, **_LOCAL)
    if problem := _unsupported(config, tokenizer):
        raise StoppedError(
            say(
                "{label} cannot be the embedded model: {problem}. Choose another, or serve it "
                "and pass {--base-url}.",
                label=source.label,
                problem=problem,
            ),
            change="--model local",
        )

    prompter = Prompter(tokenizer)

    device = torch.device("cpu") if dtype == torch.int8 else hardware.best_device()
    if dtype == torch.int8 and not can_round():
        raise StoppedError("This run uses 8-bit weights, which torch cannot multiply here.")
    stored = dtype if dtype == torch.bfloat16 else config.dtype or torch.float32
    row_memory = _row_memory(source.label, _weight_bytes(config, stored, dtype), device)
    if isinstance(source, HubFiles) and files.missing:
        _download(source, revision, files, tell, check)
    check()

    tell(f"Loading {source.label} on the {'CPU' if device.type == 'cpu' else 'GPU'}.")
    torch.set_num_threads(hardware.usable_threads())
    loaded: Any = AutoModelForCausalLM.from_pretrained(
        files.folder, dtype=stored, use_safetensors=True, output_loading_info=True, **_LOCAL
    )
    weights, report = loaded
    if report["missing_keys"]:  # Transformers would fill them with random numbers.
        raise StoppedError(f"{source.label} lacks weights, such as {min(report['missing_keys'])}.")
    ends = weights.generation_config.eos_token_id
    network = Network(weights, dtype, device, check)
    batch_memory = min(row_memory, _ENOUGH_ROW_MEMORY) if device.type == "cpu" else row_memory / 2
    return Batcher(
        network,
        prompter,
        source.label,
        end_tokens={tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])},
        context=min(config.max_position_embeddings, int(row_memory / network.bytes_per_token)),
        capacity=int(batch_memory / network.bytes_per_token),
    )


def _parse(name: str) -> tuple[str, torch.dtype]:
    match name.split(":"):
        case ["local", revision, "bfloat16" | "float32" | "int8" as dtype]:
            return revision, getattr(torch, dtype)
    raise StoppedError(
        f"The embedded model's provider is local:REVISION: and then bfloat16, float32 or int8, "
        f"not {name}."
    )


def _unsupported(config: Any, tokenizer: Any) -> str | None:
    if config.model_type not in FAMILIES:
        return f"its family is {config.model_type}, not one of {', '.join(FAMILIES)}"
    if getattr(config, "quantization_config", None):
        return "its weights are quantized"
    # These rescale positions by the longest row in a pass, so rows would affect each other.
    if (rope := config.rope_parameters["rope_type"]) in ("dynamic", "longrope"):
        return f"it scales positions by the {rope} method"
    return None if tokenizer.chat_template else "it has no chat template"


def _weight_bytes(config: Any, stored: torch.dtype, dtype: torch.dtype) -> int:
    with torch.device("meta"):
        shell = AutoModelForCausalLM.from_config(config)  # type: ignore[no-untyped-call]
    # The head is held twice: laid out for speed, and plain.
    held: int = shell.num_parameters() * min(stored.itemsize, dtype.itemsize)
    return held + int(shell.get_output_embeddings().weight.numel()) * stored.itemsize


def _row_memory(label: str, weights: int, device: torch.device) -> float:
    """Give bytes left for the rows' keys and values."""
    free = hardware.free_memory(device)
    needed = weights + _WORKING_MEMORY + _LEAST_ROW_MEMORY
    if free >= needed:
        return free - weights - _WORKING_MEMORY
    kind = "memory" if device.type == "cpu" else "GPU memory"
    message = f"{label} needs {needed / GB:.1f} GB of {kind}, and {free / GB:.1f} GB is free."
    smaller = [entry for entry in _SMALLER if entry[0] != label and entry[1] < needed]
    if not smaller:
        raise StoppedError(f"{message} Free some, or use a model over an API.")
    other, size, caveat = next((entry for entry in smaller if entry[1] <= free), smaller[-1])
    raise StoppedError(
        f"{message} {other} needs {size / GB:.1f} GB, but {caveat}.",
        change=f"--model local:{other}",
    )


def _download(
    source: HubFiles,
    revision: str,
    files: Files,
    tell: Callable[[str], None],
    check: Callable[[], None],
) -> None:
    total, received = sum(files.missing.values()), 0
    cache = files.folder.parents[2]
    if (free := shutil.disk_usage(cache).free) < total:
        raise StoppedError(
            f"{source.label} is a download of {total / GB:.1f} GB, and {cache} has "
            f"{free / GB:.1f} GB free. Make room, or set HF_HOME to a folder on another disk."
        )

    def progress(count: int) -> None:
        nonlocal received
        check()
        before, received = received, received + count
        if 10 * before // total < 10 * received // total < 10:
            tell(f"Downloaded {received / GB:.1f} of {total / GB:.1f} GB.")

    tell(f"Downloading {source.label}, {total / GB:.1f} GB, into {cache}. This happens once.")
    for name in files.missing:
        source.download(name, revision, progress)
