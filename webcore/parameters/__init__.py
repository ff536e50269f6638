"""Each operation's options: defaults, bounds and help for every interface."""
