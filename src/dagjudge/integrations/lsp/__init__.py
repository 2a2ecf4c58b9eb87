"""The language server. Only `server` and `positions` need pygls; the studio shares the rest."""
