"""From a structure's text to a formula and a description, in worker processes with a time limit."""

import os
import re
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple

from whyscore.errors import UsageError
from whyscore.inputs.crystals import StructureError, structure_from

_MOST_WORKERS = 8  # each holds about half a gigabyte
_NUMPY_NUMBER = re.compile(r"\bnp\.(?:u?int|float)\d+\(([^()]*)\)")


class Described(NamedTuple):
    """A structure's formula and description, or the reason why it has none."""

    formula: str | None = None
    description: str | None = None
    error: str | None = None


def with_plain_numbers(description: str) -> str:
    """Under NumPy 2, robocrys writes the direction (0, 0, 1) as (np.int64(0), ...)."""
    return _NUMPY_NUMBER.sub(r"\1", description)


def describe_all(cifs: Iterable[str], seconds: float) -> Iterator[Described]:
    """Describe each structure, in order. With loky, a caller's script needs no main guard."""
    from loky import ProcessPoolExecutor, cpu_count

    # A pool of one for each thread, so that ending a slow structure ends no other.
    pools: dict[int, Any] = {}

    def describe(cif: str) -> Described:
        if (thread := threading.get_ident()) not in pools:
            pools[thread] = ProcessPoolExecutor(1, env={"OMP_NUM_THREADS": "1"})
            # Its imports take seconds, which are not the structure's fault.
            if error := pools[thread].submit(_start, os.getpid()).exception():
                raise UsageError(f"pymatgen or robocrys did not load: {error!r}")
        try:
            return Described(*pools[thread].submit(_describe, cif).result(seconds))
        except TimeoutError:
            cause = f"took over {seconds:g} s, the timeout for a structure"
        except BrokenExecutor:
            cause = "crashed its worker"
        pools.pop(thread).shutdown(kill_workers=True)
        return Described(error=f"Describing it {cause}.")

    threads = ThreadPoolExecutor(min(cpu_count(), _MOST_WORKERS))
    try:
        yield from threads.map(describe, cifs)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for pool in list(pools.values()):
            pool.shutdown(kill_workers=True)


def _start(parent: int) -> None:
    """Set up a new worker: it prints nothing, ignores Ctrl-C, and exits when its parent does."""

    def watch_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    _tools()


@cache
def _tools() -> tuple[Any, Any]:
    from robocrys import StructureCondenser, StructureDescriber
    from robocrys.condense.molecule import MoleculeNamer

    # With Open Babel installed, it would send each molecule to PubChem. It has no switch for that.
    MoleculeNamer.get_name_from_molecule_graph = lambda *_: None
    return StructureCondenser(), StructureDescriber(fmt="raw")


def _describe(text: str) -> Described:
    condenser, describer = _tools()
    try:
        structure = structure_from(text)
        if site := next((site for site in structure if not site.is_ordered), None):
            raise StructureError(
                f"A site is partly occupied ({site.species_string}), and only an ordered "
                "structure can be described. Give an ordered one, or the formula alone."
            )
        description = describer.describe(condenser.condense_structure(structure))
        return Described(structure.composition.reduced_formula, with_plain_numbers(description))
    except StructureError as error:
        return Described(error=str(error)[:300])
    except Exception as error:  # The libraries raise all kinds on an odd structure.
        return Described(error=f"It is damaged or unusual. {type(error).__name__}: {error}"[:300])
