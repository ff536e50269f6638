"""The CPU back end: serial Numba kernels that release the GIL."""
