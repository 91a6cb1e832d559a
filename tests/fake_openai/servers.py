"""Scripts that imitate what particular servers are documented or reported to do."""

from collections.abc import Callable

import fake_openai.faults as faults
from fake_openai.calls import Answer, Call, Json, Script
from fake_openai.completions import ParsedAnswer

THOUGHT = "Okay, so the user wants me to look at a compound.\n\nLet me think about its lattice and"

# Whether a request's body turns thinking off, for each kind of server.
SWITCHES: dict[str, Callable[[Json], bool]] = {
    "llama.cpp": lambda body: body.get("chat_template_kwargs", {}).get("enable_thinking") is False,
    "ollama": lambda body: body.get("reasoning_effort") == "none",
    "deepseek": lambda body: body.get("thinking") == {"type": "disabled"},
    "openrouter": lambda body: body.get("reasoning") == {"enabled": False},
    "none": lambda body: False,
}


def cut_thought(opening: str = "<think>\n", thought: str = THOUGHT) -> Answer:
    return Answer(opening + thought, finish_reason="length")


def parsed_thought(field: str = "reasoning_content") -> Answer:
    """The logprobs are of the thought, as they are at vLLM, llama.cpp and Ollama."""
    tokens = {"True": 0.8, "Okay": 0.2}
    return ParsedAnswer(None, tokens, finish_reason="length", fields={field: THOUGHT})


def thinker(server: str, thought: Answer) -> Script:
    """Thinks until the cap unless it gets its own switch, and ignores the others."""
    return lambda call: None if SWITCHES[server](call.body) else thought


def openai() -> Script:
    """gpt-6-luna, which Azure serves alike under a deployment's name."""

    def script(call: Call) -> Script | None:
        body = call.body
        if "max_tokens" in body:
            return faults.max_tokens_refused()
        for name in ("chat_template_kwargs", "thinking", "reasoning", "provider"):
            if name in body:
                return faults.unrecognized(name)
        if "logprobs" in body and body.get("reasoning_effort") != "none":
            message = "Unsupported parameter: 'logprobs' is not supported with this model."
            return faults.error(400, message, "unsupported_parameter", param="logprobs")
        return faults.too_many_top_logprobs(5)

    return script


def vllm() -> Script:
    """Qwen3 with no reasoning parser."""
    is_off = SWITCHES["llama.cpp"], SWITCHES["ollama"]
    return lambda call: None if any(off(call.body) for off in is_off) else cut_thought()


def ollama() -> Script:
    """It ignores `max_completion_tokens`, so a call that relies on it runs on."""
    return lambda call: None if "max_tokens" in call.body else Answer("Well, " * 5000)


def openrouter(*unlisted: str) -> Script:
    """No host of the model lists these parameters. They are dropped, unless they are required."""
    message = "No endpoints found that can handle the requested parameters."

    def script(call: Call) -> Script | None:
        if not call.body.keys() & set(unlisted):
            return None
        if call.body.get("provider", {}).get("require_parameters"):
            return faults.status(404, {"error": {"code": 404, "message": message}})
        return faults.no_logprobs() if "logprobs" in unlisted else None

    return script
