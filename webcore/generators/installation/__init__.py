"""A taut web that fills a room."""
