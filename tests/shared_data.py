"""Public data kept beside the checkout, and other parts that a test may have to do without."""

import importlib.util
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"


def unavailable(reason):
    """Skip on a developer's machine. In CI everything must be there."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def shared(name):
    path = DATA / name
    if not path.exists():
        unavailable(f"../shared/data/{name} is absent")
    return path


def needs(module):
    """It is imported only if it is used, since some take ten seconds."""
    if not importlib.util.find_spec(module):
        unavailable(f"{module} is not installed")
    return _Lazy(module)


class _Lazy:
    def __init__(self, module):
        self._module = module

    def __getattr__(self, name):
        return getattr(importlib.import_module(self._module), name)
