"""What this machine offers: a device, a dtype, cores and memory."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import loky
import psutil
import torch

from whyscore.providers.embedded.rounding import can_round


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def best_dtype(device: torch.device) -> str:
    """Choose bfloat16 where the hardware multiplies it. Emulated, it is slower than the others."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "mps":
        native = torch.backends.mps.is_macos_or_newer(14, 0)
    elif not (native := cpu_has_bfloat16()) and torch.cpu.get_capabilities().get("avx2"):
        return "int8" if can_round() else "float32"
    return "bfloat16" if native else "float32"


def cpu_has_bfloat16() -> bool:
    features = torch.cpu.get_capabilities()
    return bool(
        torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        and torch.backends.cpu.get_cpu_capability() == "AVX512"  # unless torch is told to use less
        and any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))
    )


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    free: int = min([psutil.virtual_memory().available, *_cgroup_memory()])
    return min(free, torch.mps.recommended_max_memory()) if device.type == "mps" else free


def usable_threads() -> int:
    """Torch counts the host's cores, and crawls when a container's quota is smaller."""
    return min(torch.get_num_threads(), int(loky.cpu_count()))


def _cgroup_memory() -> Iterator[int]:
    """Give the bytes left under each limit of a container or a job. Cached files are free."""
    for folder in _memory_cgroups():
        for name, used in (("memory.max", "anon"), ("memory.limit_in_bytes", "total_rss")):
            if (limit := _words(folder / name)) and limit[0].isdigit():
                stat = _words(folder / "memory.stat")
                yield int(limit[0]) - (int(stat[stat.index(used) + 1]) if used in stat else 0)


def _memory_cgroups() -> Iterator[Path]:
    """Give this process's control group and those above it, in either version's layout."""
    for line in _words(Path("/proc/self/cgroup")):
        controllers, _, path = line.partition(":")[2].partition(":")
        if path and (not controllers or "memory" in controllers.split(",")):
            group = PurePosixPath(path.lstrip("/"))
            for level in (group, *group.parents):
                yield Path("/sys/fs/cgroup", controllers, level)


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
