"""The local HTTP server: routes, jobs and Hops over `webcore.operations`."""
