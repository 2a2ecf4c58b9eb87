"""Cases: the model that rules read, and the readers of files and traces."""
