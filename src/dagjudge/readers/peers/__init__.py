"""The files of other evaluation tools."""
