"""Proposes a rule that agrees better with labels, and tests the gain on labels it never saw."""

from dagjudge.tools.tuning.tuner import Proposal, atune, tune

__all__ = ["Proposal", "atune", "tune"]
