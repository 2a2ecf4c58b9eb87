"""Expressions as the walk evaluates them."""

from dagjudge.engine.expressions.core import Expression

__all__ = ["Expression"]
