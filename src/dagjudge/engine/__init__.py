"""From a syntax tree to a checked graph, and from a graph and a case to a result."""
