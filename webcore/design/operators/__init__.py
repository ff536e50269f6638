"""Size, shape and topology updates of the design variables."""
