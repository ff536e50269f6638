"""The reproduction of the paper: plan, published values and figures."""
