"""What a run stores: its results, their totals, and the run file."""
