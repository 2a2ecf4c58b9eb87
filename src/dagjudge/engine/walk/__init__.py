"""Runs a compiled metric, or one of its tests, on a case."""
