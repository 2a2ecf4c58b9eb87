"""Judges: what answers the questions of a metric."""
