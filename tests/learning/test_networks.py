import numpy as np
import pytest
import torch

from webcore.generators.grids import generate_lattice
from webcore.generators.tangles import tangle
from webcore.learning.card import ModelConfig
from webcore.learning.data.graphs import Batch, Graph
from webcore.learning.networks import build_network
from webcore.learning.networks.gcn import apply_convolution
from webcore.learning.networks.perceiver import EMBEDDING_WIDTH, NEIGHBOR_SLOTS, ROW_WIDTH
from webcore.learning.networks.pna import aggregate_messages
from webcore.learning.scaling import Nondimensionalization, Scaling, Standardization
from webcore.parameters.generation import DEFAULT_CUBE_SIZE
from webcore.parameters.training import Training


def create_network(perceiver_size="small", **options):
    identity = Standardization(offset=0, spread=1)
    scaling = Scaling(
        measure=Nondimensionalization(similarity=None, typical_length=DEFAULT_CUBE_SIZE),
        position=identity,
        distance=identity,
        label=identity,
        typical_nodes=50,
        never_negative=True,
    )
    torch.manual_seed(0)
    return build_network(
        ModelConfig(
            training=Training(**options),
            property="strength",
            perceiver_size=perceiver_size,
            degree_histogram=(0, 5, 1, 2, 3, 1),
            most_nodes=60,
            scaling=scaling,
        )
    )


def build_batch(*webs):
    return Batch.from_graphs([Graph.from_web(web, DEFAULT_CUBE_SIZE) for web in webs], torch.device("cpu"))


def count_parameters(module):
    return sum(weights.numel() for weights in module.parameters())


@pytest.fixture(scope="module")
def batch():
    float32_batch = build_batch(tangle(60, 0), generate_lattice(60, pattern="body-centred"))
    return Batch(
        float32_batch.x.double(),
        float32_batch.degree,
        float32_batch.row_offsets,
        float32_batch.neighbors,
        float32_batch.distances.double(),
        float32_batch.node_counts,
    )


def assert_same_values_and_gradients(actual, expected, inputs):
    torch.testing.assert_close(actual, expected)
    direction = torch.randn_like(actual)
    torch.testing.assert_close(
        *(torch.autograd.grad(output, inputs, direction) for output in (actual, expected))
    )


def test_network_parameter_counts_match_paper():
    assert count_parameters(create_network(model="gcn")) == 2273
    assert count_parameters(create_network(model="pna")) == 78_826
    with torch.device("meta"):
        sizes = [
            count_parameters(create_network(f"table-i-{name}", model="perceiver"))
            for name in ("strength", "toughness")
        ]
    assert sizes == pytest.approx([330e6, 200e6], rel=0.05)


@pytest.mark.parametrize("options", [{}, {"edge_lengths": True}, {"aggregation": "mean", "width": 15}])
@pytest.mark.parametrize("depth", [0, 1])
def test_aggregate_messages_matches_torch_geometric(batch, options, depth):
    layer = create_network(**options).layers[depth].double()
    x = torch.randn(len(batch.x), layer.F_in, dtype=torch.float64, requires_grad=True)
    lengths = batch.distances[:, None] if layer.edge_dim else None
    expected = layer(x, torch.stack([batch.neighbors, batch.source_nodes]), lengths)
    assert_same_values_and_gradients(
        aggregate_messages(layer, x, batch, batch.distances), expected, [x, *layer.parameters()]
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_apply_convolution_matches_torch_geometric(batch, weighted):
    layer = create_network(model="gcn").layers[0].double()
    weights = batch.distances if weighted else None
    x = batch.x.clone().requires_grad_()
    norm = (1 + batch.sum_neighbors(torch.ones_like(x[:, :1]), weights)).rsqrt()
    expected = layer(x, torch.stack([batch.neighbors, batch.source_nodes]), weights)
    assert_same_values_and_gradients(
        apply_convolution(layer, x, batch, weights, norm), expected, [x, *layer.parameters()]
    )


@pytest.mark.parametrize("model", ["gcn", "pna", "perceiver"])
def test_network_output_is_independent_of_batch(model):
    network = create_network(model=model).eval()
    small, large = tangle(60, 1), tangle(200, 2)
    torch.testing.assert_close(
        network(build_batch(large, small))[1], network(build_batch(small))[0], rtol=1e-4, atol=1e-5
    )


def test_perceiver_encodes_all_neighbors_of_high_degree_node():
    web = generate_lattice(200, pattern="octet")
    rows, row_mask = create_network(model="perceiver").encode_batch(build_batch(web))
    assert ROW_WIDTH == 44 and web.degree.max() == 12
    assert row_mask.sum() == np.ceil(web.degree / NEIGHBOR_SLOTS).sum()
    distances = rows[0, :, EMBEDDING_WIDTH + 3 :].unflatten(1, (NEIGHBOR_SLOTS, -1))[..., -1].detach().numpy()
    assert np.sort(distances[distances != 0]) == pytest.approx(
        np.sort(np.repeat(web.chord, 2)) / DEFAULT_CUBE_SIZE, rel=1e-6
    )
