"""The data that every other layer shares. Nothing here parses or does I/O."""
