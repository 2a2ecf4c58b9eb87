"""A page on loopback that shows a rule file beside its diagram."""
