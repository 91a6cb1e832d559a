"""Conditions that can be computed from a formula or a description. Nothing here does I/O."""

from whyscore.errors import require

require("chemistry")
