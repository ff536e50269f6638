"""Strength, toughness and design of webs of threads. `docs/api.md` describes the public names."""

import warnings

import lazy_loader

__version__ = "0.2.0"

# `__init__.pyi` lists the public names. Each one's module is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# Importing torch_geometric calls the deprecated `torch.jit.script`, which users can do nothing about.
warnings.filterwarnings("ignore", r"`torch\.jit\.script` is", FutureWarning, r"torch\.jit\.")
