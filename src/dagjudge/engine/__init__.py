"""Runs a compiled metric on a case: expressions, the walk, and the reasons for a result."""
