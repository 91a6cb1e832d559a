"""A request's invalid field, in a sentence for someone who typed it into the page."""

from collections.abc import Mapping
from typing import Any

_FIELDS = {
    "max_cost": "The ceiling",
    "name": "The run's name",
    "other": "The other run",
    "q": "The search",
    "sample": "The pilot's size",
    "offset": "The page in the address",
    "sort": "The order in the address",
}
_FAULTS = {
    "missing": "is needed",
    "string_too_short": "is needed",
    "string_too_long": "may have at most {max_length:,} characters",
    "greater_than_equal": "must be at least {ge:,g}",
    "greater_than": "must be more than {gt:,g}",
    "less_than_equal": "must be at most {le:,.0f}",
    "less_than": "must be less than {lt:,.0f}",
    "int_parsing": "must be a whole number",
    "int_from_float": "must be a whole number",
    "float_parsing": "must be a number",
    "finite_number": "must be a number",
}


def sentence(problem: Mapping[str, Any]) -> str:
    """`problem` is one of pydantic's errors. Its `loc` starts with body, query or path."""
    name = str(problem["loc"][1]) if len(problem["loc"]) > 1 else "request"
    field = _FIELDS.get(name, f"The {name.replace('_', ' ')}")
    fault = _FAULTS.get(problem["type"], "cannot be used as it is written")
    return f"{field} {fault.format_map(problem.get('ctx', {}))}."
