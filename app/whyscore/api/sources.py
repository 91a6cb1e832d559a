"""A command's files against those that its run was made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from whyscore.method.items import Source


@dataclass
class Comparison:
    """`stored` is by id. All of `given` have one digest, which covers the import flags too."""

    stored: dict[int, Source]
    given: Sequence[Source]

    @cached_property
    def _known(self) -> set[str]:
        return {source.key for source in self.stored.values()}

    @cached_property
    def same_content(self) -> dict[int, Source]:
        digests = {source.digest for source in self.given}
        return {n: source for n, source in self.stored.items() if source.digest in digests}

    @cached_property
    def moved(self) -> dict[int, Source]:
        """Stored files that are gone from their place, and are given from another."""
        by_name = {source.name: source for source in self.given}
        moved = {}
        for n, old in self.same_content.items():
            new = self.given[0] if len(self.given) == 1 else by_name.get(old.name)
            if new and new.key not in self._known and not Path(old.key).exists():
                moved[n] = new
        return moved

    @property
    def shares_a_file(self) -> bool:
        return bool(self.moved) or any(source.key in self._known for source in self.given)

    @property
    def is_unchanged(self) -> bool:
        now = {self.moved.get(n, source).key for n, source in self.same_content.items()}
        return bool(now) and now == {source.key for source in self.given}
