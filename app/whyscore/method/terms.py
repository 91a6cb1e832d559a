"""What a recipe calls its items and its two classes. The database holds the classes as P and U."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

_Name = Annotated[str, Meta(max_length=40, pattern=r"\A[^\s{}](?:[^\x00-\x1f{}]*[^\s{}])?\Z")]
_COMPOUND = re.compile(r"\b([Aa] )?([Cc])ompound(s?)\b")
_CLASS = re.compile(r"\b((?:[Pp]redicted|[Ll]abel(?:led)?) )([PU])\b")


class Terms(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The defaults are those of synthesis, where U may be a compound that nobody has made yet."""

    # The names of P and of U.
    classes: tuple[_Name, _Name] = ("P", "U")
    noun: _Name = "compound"
    # Needed only where it is not the noun with an s.
    plural: _Name | None = None
    labels: Literal["positive-unlabelled", "ordinary"] = "positive-unlabelled"

    def __post_init__(self) -> None:
        if len({spelling(name) for name in self.classes} - {""}) != 2:
            raise ValueError("classes must be two different names")

    @property
    def nouns(self) -> str:
        return self.plural or f"{self.noun}s"

    @property
    def ordinary(self) -> bool:
        """Whether a label U is a known negative, and not merely no known positive."""
        return self.labels == "ordinary"

    @property
    def is_default(self) -> bool:
        return self == Terms()

    def name(self, stored: str) -> str:
        return dict(zip("PU", self.classes, strict=True)).get(stored, stored)

    def cell(self, stored: str) -> str:
        """Give a prediction and a label, such as U/P."""
        return "/".join(map(self.name, stored.split("/")))

    def reword(self, text: str) -> str:
        """Put these names for "compound" and "labelled P" into one of whyscore's own texts."""

        def noun(found: re.Match[str]) -> str:
            article, word = found[1] or "", self.nouns if found[3] else self.noun
            if article and word[0].lower() in "aeio":
                article = f"{article[0]}n "
            return article + (word[0].upper() + word[1:] if found[2] == "C" else word)

        return _CLASS.sub(lambda found: found[1] + self.name(found[2]), _COMPOUND.sub(noun, text))

    def meaning(self) -> str:
        """Define the two classes for a reader."""
        both = "“Predicted” is the predictor's guess, and “label” is what is known."
        if self.ordinary:
            return f"{self.classes[0]} and {self.classes[1]} are the two classes. {both}"
        yes, no = "it is in the class", "it is not known to be"
        if self.noun == "compound":
            yes, no = "it can be made", "nobody is known to have made it"
        return (
            f"{self.classes[0]} is positive: {yes}. {self.classes[1]} is unlabelled: {no}. {both}"
        )

    def as_dict(self) -> dict[str, Any]:
        return structs.asdict(self) | {"classes": list(self.classes)}


def spelling(name: str) -> str:
    """Give a class's name for comparing: `Not_Spam` is `not spam`. A sign, as in CD4-, counts."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", name.strip("\"'").casefold())
