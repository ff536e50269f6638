"""The CUDA back end: one thread block per failure path. "Element" is a web's thread here."""
