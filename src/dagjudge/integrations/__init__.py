"""dagjudge inside other tools. Each module imports its tool itself, and none is a dependency."""

running_tests: list[list[str | None]] = []
"""For each test that pytest is running, why each of its assertions did not apply, or None.

It is here because `assert_passes` must not import pytest, nor the pytest plugin the engine.
"""
