"""Flags, made from the fields of `Settings`."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from whyscore.settings.fields import Settings
from whyscore.wording import flag_name

F = TypeVar("F", bound=Callable[..., Any])

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def settings(*wanted: str) -> Callable[[F], F]:
    """Add the flags of these groups or names, and those that every command takes."""

    def decorate(command: F) -> F:
        fields = sorted(Settings.model_fields.items(), key=lambda pair: _group(pair[1]) == "common")
        for name, field in reversed(fields):
            if _group(field) in (*wanted, "common") or name in wanted:
                command = from_field(name, field)(command)
        return command

    return decorate


def _group(field: FieldInfo) -> object:
    extra = field.json_schema_extra
    return extra.get("group") if isinstance(extra, dict) else None


def from_field(name: str, field: FieldInfo) -> Callable[[F], F]:
    """Values stay text, and absent ones None. The field's model checks them later."""
    flag, kind, help = flag_name(name), field.annotation, field.description or ""
    if field.is_required():
        nargs = -1 if get_origin(kind) is list else 1
        return click.argument(name, metavar=field.title, nargs=nargs, required=True)
    if kind is bool:
        names = [flag, "-y"] if name == "yes" else [flag]
        return click.option(*names, is_flag=True, default=None, help=help)
    if get_origin(kind) in (dict, list):
        return click.option(
            flag, multiple=True, metavar=field.title, help=help, callback=lambda _, __, v: v or None
        )
    if field.default is not None:
        shown = f"{field.default:g}" if isinstance(field.default, float) else field.default
        help += f" Default: {shown}."
    choices = [get_args(each) for each in (kind, *get_args(kind)) if get_origin(each) is Literal]
    return click.option(flag, metavar="|".join(choices[0]) if choices else field.title, help=help)
