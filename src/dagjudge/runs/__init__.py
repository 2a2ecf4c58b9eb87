"""Evaluating a dataset, and the file that keeps a run."""
