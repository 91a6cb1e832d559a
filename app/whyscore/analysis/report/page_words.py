"""The analyses' advice for a reader of the web page, who has buttons and no terminal."""

import re

from whyscore.analysis.layout import Layout

_ELSEWHERE = "whoever runs this server"
# The first that fits a stretch of text wins. The last two take whatever else names a command.
_ADVICE = {
    r" ?\((?:see )?--[a-z-]+\)": "",
    r"Give --reference FILE": "Give a labelled set under “Run it again”",
    r"with --reference": "under “Run it again”",
    r"Run `whyscore (?:evidence|compare)` again": "Use “Run it again”",
    r"Run `whyscore controls`": "Use “Run it again”",
    r"`whyscore compare` was last run on it": "the two were last compared",
    r"Map some yourself with --export-map": f"Ask {_ELSEWHERE} to map some by hand",
    r"cut off by --limit, which takes": "cut off by a limit, which takes",
    r"larger --sample": "larger sample",
    r"use `score [^`]*`": f"ask {_ELSEWHERE}",
    r"(?:[Rr]un )?`whyscore [^`]*`": f"a command for {_ELSEWHERE}",
    r"(?<![\w'\"-])--[a-z][a-z-]*(?: [A-Z]+\b)?": f"a setting for {_ELSEWHERE}",
}
_ANY = re.compile("|".join(f"({pattern})" for pattern in _ADVICE))


def in_page_words(text: str) -> str:
    words = list(_ADVICE.values())
    return _ANY.sub(lambda found: words[(found.lastindex or 0) - 1], text)


def without_commands(layout: Layout) -> Layout:
    """A command goes, and with it the paragraph that leads up to it."""
    is_command = [getattr(part, "is_command", False) for part in layout]
    return [part for n, part in enumerate(layout) if not any(is_command[n : n + 2])]
