"""Programs built on the engine: the studio, the servers, and the writers of rules."""
