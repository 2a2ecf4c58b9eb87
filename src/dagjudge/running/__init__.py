"""Runs a dataset through a Scorer."""
