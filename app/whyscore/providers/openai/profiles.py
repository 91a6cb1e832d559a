"""What is known about particular models. Anything else is learned from the server's refusals."""

import re
from datetime import date
from typing import NamedTuple

DEFAULT_MODEL = "gpt-6-luna"
OPENAI_URL = "https://api.openai.com/v1"
# Hosts that want a request spelled in their own way. Their subdomains count too.
OPENROUTER_HOSTS = ("openrouter.ai",)
TOGETHER_HOSTS = ("together.ai", "together.xyz")


class Profile(NamedTuple):
    """What a model accepts. `cap_name` is the request field that limits its output."""

    cap_name: str = "max_tokens"  # Ollama ignores the newer name
    top_logprobs: int = 20
    # Logprobs and temperature need "none" on a model that reasons.
    reasoning_effort: str | None = None
    shutdown: date | None = None


_PLAIN = Profile("max_completion_tokens")
_REASONING = _PLAIN._replace(reasoning_effort="none")
# The first pattern that matches the start of a name applies.
_PROFILES = {
    r"gpt-6-luna": _REASONING._replace(top_logprobs=5),
    r"gpt-6-sol|gpt-6\.1-terra": _REASONING,
    r"gpt-5\.1|gpt-5\.4-nano": _REASONING._replace(shutdown=date(2027, 4, 1)),
    r"gpt-5\.": _REASONING,
    r"gpt-4o-2024-05-13|gpt-4\.1-nano|gpt-4$|gpt-3\.5-turbo|o1|o3-mini|o4-mini": _PLAIN._replace(
        shutdown=date(2026, 10, 23)
    ),
    r"gpt-5|o3": _PLAIN._replace(shutdown=date(2026, 12, 11)),
    r"gpt-4o|gpt-4\.1": _PLAIN._replace(shutdown=date(2027, 1, 14)),
    r"gpt-[6-9]": _PLAIN,
}


def profile(model: str) -> Profile:
    name = model.removeprefix("ft:").removeprefix("openai/")
    return next((known for start, known in _PROFILES.items() if re.match(start, name)), Profile())


def shutdown_warning(model: str) -> str | None:
    """Warn of a model that is to be shut down. Other hosts may keep it longer."""
    if not (day := profile(model).shutdown):
        return None
    stops = "stops" if day > date.today() else "stopped"
    return f"OpenAI {stops} serving {model} on {day}. Its default is now {DEFAULT_MODEL}."
