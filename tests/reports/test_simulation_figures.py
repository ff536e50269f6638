import numpy as np
import pytest

from webcore.generators.tangles import tangle
from webcore.mechanics.strain_test import run_strain_test
from webcore.operations.simulation import simulate
from webcore.parameters.simulation import Simulation
from webcore.reports.failure_animation import plot_failure_animation
from webcore.reports.simulation_figures import plot_strain_test
from webcore.web import Web


@pytest.fixture(scope="module")
def strain_test():
    web = tangle(100, seed=2)
    return web, run_strain_test(web)


def test_strain_test_plots_match_result(strain_test):
    web, result = strain_test
    figures = plot_strain_test(web, result)
    assert [max(curve.y) for curve in figures["Stress against strain"].data] == [
        axis.strength for axis in result.axes
    ]
    assert len(figures["Order of breaking along y"].data[0].x) == 3 * len(result.axes[1].tear.broken_threads)
    assert [np.nansum(counts.y) for counts in figures["Node stress at the peak"].data] == [
        (~web.anchors).sum()
    ] * 3
    assert [len(points.x) for points in figures["Weak points"].data[2:]] == [10, 10, 10]


def test_plotted_weak_points_match_details(strain_test):
    web, result = strain_test
    weak_points = simulate(web).compute_details().snapshots[0].weak_points[:10]
    trace = plot_strain_test(web, result)["Weak points"].data[2]
    assert [text.split(":")[0] for text in trace.hovertext] == [f"Node {point.node}" for point in weak_points]


def test_shear_plots_have_distinct_color_per_axis(strain_test):
    web, _ = strain_test
    figures = plot_strain_test(web, run_strain_test(web, Simulation(test="shear")))
    for title in ("Stress against strain", "Threads broken", "Node stress at the peak"):
        assert len({curve.line.color for curve in figures[title].data}) == 6
    assert "Order of breaking in zy shear" in figures


def test_failure_animation_deforms_web_and_removes_broken_threads(strain_test):
    web, result = strain_test
    frames = plot_failure_animation(web, result, axis=1).frames
    thread_counts = [len(frame.data[0].x) // 3 for frame in frames]
    assert thread_counts[0] == len(web.threads) and thread_counts == sorted(thread_counts, reverse=True)
    assert thread_counts[-1] <= len(web.threads) - len(result.axes[1].tear.broken_threads) + 1
    strain = frames[5].data[2].x[0]
    assert np.ptp(frames[5].data[1].y) == pytest.approx(np.ptp(frames[0].data[1].y) * (1 + strain), rel=1e-3)
    assert max(frame.data[2].y[0] for frame in frames) == result.axes[1].strength


def test_plots_accept_web_with_zero_strength():
    web = Web.build([[0, 0, 0], [1, 0, 0], [1, 1, 0]], [[0, 1], [1, 2]], anchors=[0])
    result = run_strain_test(web)
    assert max(plot_strain_test(web, result)["Stress against strain"].data[0].y) == 0
    assert len(plot_failure_animation(web, result).frames) > 1
