"""Checking what a user gave for an analysis or its figures."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from whyscore.errors import UsageError


def checked(
    model: type[BaseModel], given: Mapping[str, Any], spell: Callable[[str], str] = str
) -> dict[str, Any]:
    """With the defaults filled in. `spell` gives a parameter's name as the user typed it."""
    try:
        return dict(model(**{name: value for name, value in given.items() if value is not None}))
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].lower()
        if problem["type"] == "extra_forbidden":
            cause = f"no such parameter here. It takes {', '.join(model.model_fields) or 'none'}"
        raise UsageError(f"{spell(str(problem['loc'][0]))}: {cause}.") from None
