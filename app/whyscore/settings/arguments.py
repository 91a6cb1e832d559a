"""Messages name a setting by its flag. In Python and over HTTP, it is an argument."""

import re

from whyscore.settings.fields import Settings

# Quoted text is the user's or a server's, and a whole command is meant for a terminal.
_FLAG = re.compile(
    r"""(?<!\w)(?:"[^"\n]*"|'[^'\n]*'|`[^`\n]*`)|\bwhyscore [a-z]+ [^\n]*?--[^\n]*?(?=\. |$)|"""
    r"""(?<![\w-])--(?P<name>[a-z][a-z-]*)(?: (?!--)(?P<value>'[^'\n]*'|[^\s;]*[^\s.,;:)]))?"""
)
# Not the next word of the sentence: a number, a placeholder, ROLE=NAME, or one of the choices.
_VALUE = re.compile(r"(?P<bare>[\d.e+-]+|[A-Z]+|'.*')|.*[=/].*|sample|decisions|local|low|none")


def as_arguments(message: str) -> str:
    """`--max-cost 5` becomes `max_cost=5`, and `--yes` becomes `yes=True`."""
    return _FLAG.sub(_argument, message)


def _argument(flag: re.Match[str]) -> str:
    name, value = (flag["name"] or "").replace("-", "_"), flag["value"]
    if not (field := Settings.model_fields.get(name)):
        return flag[0]
    if field.annotation is bool:
        name += "=True"
    elif value and (known := _VALUE.fullmatch(value)):
        return f"{name}={known['bare'] or repr(value)}"
    return f"{name} {value}" if value else name
