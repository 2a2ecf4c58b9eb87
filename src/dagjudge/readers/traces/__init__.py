"""Reading traces: the files that tracers export, and what their spans say."""
