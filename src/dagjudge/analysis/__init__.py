"""Figures about a whole run."""
