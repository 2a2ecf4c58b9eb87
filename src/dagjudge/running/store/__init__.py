"""Stores runs. It alone knows what the records of a run file mean, and it knows no Scorer."""
