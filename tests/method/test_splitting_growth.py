"""Splitting takes linear time. One long text is compared with short ones."""

import cProfile
import time
import timeit
from contextlib import suppress

import pytest

from whyscore.method.calls import Failed
from whyscore.method.splitting import split_explanation

SETTINGS = ["{}x", "```{}x", "### Reason 1. **A**\nb\n{}x", "1. a\n2. b\n\nIt {}x:\n- a\n- b"]


def split(text):
    with suppress(Failed):
        split_explanation(text)


def calls(text):
    with cProfile.Profile() as profile:
        split(text)
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize(
    "unit",
    [
        *("- a\n", "- ", "> # h\nfoo\n", "a:\n- b\n\n", "a) a\nb) b\n", "1. a\n\nb\n\n- c\n\n"),
        *("## a\n### b\n", "**a:** b\n", "$$\n", "```c\n", "|a|\n|-|\n", "<li>a</li>", "1. A. "),
    ],
)
def test_calls_grow_in_step_with_the_blocks(unit):
    split(unit)
    assert calls(unit * 240) < 5 * calls(unit * 60)


@pytest.mark.parametrize("unit", ["\n", " ", " \n", "`", "*", "[", "<a ", "|-", "#", '"', "1"])
def test_no_pattern_backtracks(unit):
    """A pattern makes no calls, so CPU time is compared. The ratio is 1 or less if linear."""

    def cost(size, times):
        texts = [setting.format(unit * (size // len(unit))) for setting in SETTINGS] * times
        runs = timeit.repeat(
            lambda: [*map(split, texts)], timer=time.thread_time, number=1, repeat=2
        )
        return min(runs)

    assert cost(10_000, 1) < 6 * cost(500, 20)
