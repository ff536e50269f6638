"""The paper's three networks. Each maps a `Batch` to one scaled label per web."""

from torch import nn

from webcore.learning.card import ModelConfig
from webcore.learning.compatibility import check_network_support


def build_network(config: ModelConfig) -> nn.Module:
    check_network_support(config.training.model)
    # The GraphPerceiver needs no PyTorch Geometric, which takes seconds to import.
    if config.training.model == "perceiver":
        from webcore.learning.networks.perceiver import GraphPerceiver

        return GraphPerceiver(config)
    from webcore.learning.networks.gcn import GCN
    from webcore.learning.networks.pna import PNA

    return GCN(config) if config.training.model == "gcn" else PNA(config)
