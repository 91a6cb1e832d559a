from datetime import UTC, datetime

import pytest

from whyscore.method.calls import Reply, Request
from whyscore.method.design import Endpoint
from whyscore.providers.prices import charge_for, price_of

# Only looked up in the price list. Nothing is sent to them.
OPENAI, OPENROUTER = "https://api.openai.com/v1", "https://openrouter.ai/api/v1"
OWN = "http://127.0.0.1:8000/v1"


def rates(model, url, given=None, extra_body=None, **kind):
    price = price_of(Endpoint(model, "somewhere", url, extra_body=extra_body), given or {}, **kind)
    return price and (round(price.input * 1e6, 6), round(price.output * 1e6, 6))


@pytest.mark.parametrize(
    "model",
    [
        "Qwen/Qwen3-8B",
        "meta-llama/llama-3.1-8b-instruct",
        "gpt-oss-20b",
        "openai/gpt-oss-120b",
        "deepseek-r1",
        "mistral-7b",
        "command-r",
        "kimi-k2",
    ],
)
def test_open_weights_on_ones_own_server_have_no_price(model):
    assert rates(model, OWN) is None
    assert rates(model, OWN, {model: (1, 2)}) == (1, 2)


def test_open_weights_have_the_price_of_a_listed_host():
    assert rates("qwen/qwen3-8b", OPENROUTER) == (0.035, 0.138)
    assert rates("mistral-7b", "https://api.mistral.ai/v1") == (0.25, 0.25)


@pytest.mark.parametrize("url", [OPENAI, OWN, "https://lab.openai.azure.com/openai/v1"])
def test_a_closed_model_keeps_its_price_anywhere(url):
    assert rates("gpt-6-luna", url) == rates("openai/gpt-6-luna", url) == (0.1, 0.5)
    assert rates("gpt-6-luna", url, batch=True) == (0.05, 0.25)


@pytest.mark.parametrize("url", [OPENAI, OWN])
def test_a_fine_tuned_model_has_its_batch_price(url):
    large, small = "ft:gpt-4o-2024-08-06:lab::a1", "ft:gpt-4o-mini-2024-07-18:lab::a1"
    assert (rates(large, url), rates(large, url, batch=True)) == ((3.75, 15), (1.875, 7.5))
    assert (rates(small, url), rates(small, url, batch=True)) == ((0.3, 1.2), (0.15, 0.6))


def test_a_batch_price_in_doubt_counts_in_full_against_the_ceiling():
    price = price_of(Endpoint("ft:gpt-4o-2024-08-06:lab::a1", "x", OPENAI), {}, batch=True)
    reply = Reply("Yes.", input_tokens=1000, output_tokens=100)
    charge = charge_for(Request("extract", "Why?"), reply, price)
    assert charge.cost + charge.unproven == pytest.approx(0.00375 + 0.0015)


def test_the_output_of_a_decision_is_free():
    assert rates("gpt-6-luna", OWN, decision=True) == (0.1, 0)
    assert rates("gpt-6-luna", OPENAI, decision=True, batch=True) == (0.1, 0)
    assert rates("mine", OWN, {"mine": (1, 2)}, decision=True) == (1, 0)


def test_a_price_follows_the_time_of_day_and_the_dearest_is_set_aside():
    model = "deepseek-v4-pro", "https://api.deepseek.com/v1"
    peak, cheap = (rates(*model, at=datetime(2026, 12, 1, hour, tzinfo=UTC)) for hour in (7, 12))
    assert (peak, cheap, rates(*model)) == ((1.32, 3.96), (0.66, 1.98), (1.32, 3.96))


def test_a_dearer_service_has_its_own_price():
    assert rates("gpt-6-luna", OPENAI, extra_body='{"service_tier":"priority"}') == (0.2, 1)
