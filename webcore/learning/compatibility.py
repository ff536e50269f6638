"""Which networks run on this Python. Checking does not import torch."""

import sys

from webcore.errors import InputError

TORCH_GEOMETRIC_NETWORKS = ("gcn", "pna")
# On Python 3.15, every MessagePassing layer of torch_geometric 2.8 fails in `typing._eval_type`.
TORCH_GEOMETRIC_WORKS = sys.version_info < (3, 15)


def check_network_support(name: str | None, field: str | None = "model") -> None:
    """Raises `InputError` on `field` if the network `name` cannot be built on this Python."""
    if name in TORCH_GEOMETRIC_NETWORKS and not TORCH_GEOMETRIC_WORKS:
        raise InputError(
            "The gcn and pna models need torch_geometric, which does not work on Python 3.15 or later. "
            "Install Webcore under Python 3.14 to use them. The other models work on both.",
            field,
        )
