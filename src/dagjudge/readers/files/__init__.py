"""Reading files and other sources as rows."""
