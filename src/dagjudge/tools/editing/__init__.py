"""Reading and changing a rule file's source, for the language server and the studio."""
