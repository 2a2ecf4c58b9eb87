"""Diagrams, pages and terminal output. Whatever a user wrote stays text in all of them."""
