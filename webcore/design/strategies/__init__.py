"""Search strategies, which generate each generation's offspring."""
