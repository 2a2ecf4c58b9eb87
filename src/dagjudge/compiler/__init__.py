"""From a syntax tree to checked metrics and tests."""
