"""The language server. The studio shares those of its modules that need no pygls."""
