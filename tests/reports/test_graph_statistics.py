import numpy as np
import pytest

from webcore.generators.tangles import tangle
from webcore.reports.data_figures import plot_graph_statistics
from webcore.reports.graph_statistics import GraphStatistics
from webcore.web import Web


def test_statistics_ignore_unused_node_and_parallel_thread():
    web = Web.build(np.random.default_rng(0).random((5, 3)), [(0, 1), (1, 2), (2, 0), (2, 4), (1, 0)])
    statistics = GraphStatistics.from_web(web)
    assert statistics.degree == 2
    assert statistics.clustering == pytest.approx((1 + 1 + 1 / 3 + 0) / 4)
    assert statistics.density == pytest.approx(4 / 6)


def test_statistics_match_networkx():
    networkx = pytest.importorskip("networkx")
    web = tangle(400)
    graph = networkx.Graph(web.threads.tolist())
    statistics = GraphStatistics.from_web(web)
    assert statistics.clustering == pytest.approx(networkx.average_clustering(graph))
    assert statistics.density == pytest.approx(networkx.density(graph))


def test_plot_shows_highlighted_web_at_its_value_with_single_sample():
    highlighted_web = tangle(100, 9)
    figure = plot_graph_statistics([tangle(100)], [highlighted_web])
    highlight_trace = next(trace for trace in figure.data if trace.name == "Designs")
    assert highlight_trace.x[0] == pytest.approx(highlighted_web.degree.mean())
