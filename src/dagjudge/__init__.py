"""Evaluate LLM applications with small, readable rule files."""
