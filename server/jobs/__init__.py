"""Background jobs: each has a directory, and a worker process that exits with the server."""
