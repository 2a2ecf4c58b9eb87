"""Gives written expressions and settings their meaning, for the compiler and the node kinds."""
