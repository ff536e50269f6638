import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import rhino3dm

from webcore.errors import Cancelled, InputError
from webcore.generators.orbs import generate_orb
from webcore.generators.tangles import tangle
from webcore.operations.design_results import read_design, read_designs, read_front
from webcore.operations.optimization import optimize, plot_paper_figures
from webcore.operations.prediction import predict
from webcore.operations.reading import read_web
from webcore.operations.simulation import simulate
from webcore.operations.surrogate import select_surrogate
from webcore.parameters.optimization import Optimization
from webcore.parameters.reading import ReadOptions
from webcore.parameters.simulation import Simulation
from webcore.progress import ignore_progress

WEB = tangle(90, 5)
SHORT_SEARCH = Optimization(evaluations=1, designs=3, retests=1)
STORED_DIRECTORY = Path(__file__).parents[1] / "stored" / "designs-1"


def read_csv_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def finished_search(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("designs")
    return output_directory, optimize(WEB, SHORT_SEARCH, str(output_directory), worker_count=1)


def test_predict_answers_searched_design_within_its_interval(finished_search):
    output_directory, result = finished_search
    (prediction,) = predict([read_web(output_directory / result.designs[0].name).web])
    low, high = prediction.intervals["strength"]
    assert prediction.source == "model" and low < result.designs[0].strength < high


def test_saved_designs_reproduce_their_metrics(finished_search):
    output_directory, result = finished_search
    assert read_front(output_directory) == result and len(result.designs) > 1
    for design in (result.base, *result.designs):
        web = read_web(Path(design.path), ReadOptions()).web
        summary = simulate(web, Simulation(accuracy="converged")).summary
        assert summary.mass == pytest.approx(design.mass) and len(web.threads) == design.threads
        assert summary.strength == pytest.approx(design.as_drawn["strength"], rel=0.02)
        assert design.ratio["strength"] == pytest.approx(design.strength / result.base.strength)
        cut_rows = read_csv_rows(Path(design.path) / "cut_list.csv")
        assert sum(float(cut["unstressed_length_mm"]) for cut in cut_rows) == pytest.approx(
            web.length * 1e3, rel=1e-3
        )


def test_pareto_model_has_one_layer_per_design_with_metrics(finished_search):
    output_directory, result = finished_search
    model = rhino3dm.File3dm.Read(str(output_directory / "pareto.3dm"))
    for index, (layer, design) in enumerate(zip(model.Layers, (*result.designs, result.base), strict=True)):
        on_layer = [
            rhino_object for rhino_object in model.Objects if rhino_object.Attributes.LayerIndex == index
        ]
        lines = [
            rhino_object for rhino_object in on_layer if isinstance(rhino_object.Geometry, rhino3dm.LineCurve)
        ]
        assert (layer.Name, len(lines)) == (design.name, design.threads)
        assert lines[0].Attributes.GetUserString("strength") == f"{design.strength:.4g} Pa"
        assert layer.GetUserString("source") == "simulated"


def test_optimize_deletes_stale_designs_and_keeps_user_files(finished_search, tmp_path):
    output_directory = shutil.copytree(finished_search[0], tmp_path / "out")
    (output_directory / "design-02" / "notes.txt").write_text("mine")
    optimize(WEB, SHORT_SEARCH.model_copy(update={"designs": 1}), output_directory, worker_count=1)
    assert [path.parent.name for path in output_directory.glob("design-*/nodes.csv")] == ["design-01"]
    assert (output_directory / "design-02" / "notes.txt").read_text() == "mine"


def test_optimize_rejects_output_that_conflicts_with_input_or_file(finished_search):
    output_directory, _ = finished_search
    with pytest.raises(InputError, match="is an input"):
        optimize(
            WEB, SHORT_SEARCH, output_directory, inputs=[str(output_directory / "design-01" / "nodes.csv")]
        )
    with pytest.raises(InputError, match="a directory is needed"):
        optimize(WEB, SHORT_SEARCH, output_directory / "report.html")


def test_cancelled_search_keeps_current_front(tmp_path):
    previewed_webs = []

    def cancel_at_first_front(*_):
        front = read_front(tmp_path)
        if front and front.designs:
            previewed_webs.append(read_design(tmp_path, front.designs[0].name))
            raise Cancelled("Stopped.")

    options = SHORT_SEARCH.model_copy(update={"evaluations": 10**6})
    result = optimize(WEB, options, tmp_path, cancel_at_first_front, 1)
    best = result.designs[0]
    assert (result.status, best.retests) == ("cancelled", 0) and "not re-tested" in result.notes[0]
    assert best.strength > result.base.strength and (tmp_path / "report.html").exists()
    assert np.array_equal(read_design(tmp_path, best.name).diameter, previewed_webs[0].diameter)


def test_search_cancelled_before_first_generation_writes_original(tmp_path):
    def cancel(stage, *_):
        if stage.startswith("Searching"):
            raise Cancelled("Stopped.")

    result = optimize(WEB, SHORT_SEARCH.model_copy(update={"method": "node-addition"}), tmp_path, cancel, 1)
    assert (result.status, result.designs) == ("cancelled", ()) and set(read_designs(tmp_path)) == {
        "original"
    }


def test_paper_figures_show_every_evaluated_design(tmp_path):
    options = SHORT_SEARCH.model_copy(update={"method": "node-addition", "evaluations": 40})
    result = optimize(tangle(200, 1), options, tmp_path, worker_count=1)
    table = read_csv_rows(tmp_path / "evaluated.csv")
    assert result.ranked_by == "default" and len(table) == 40
    assert "predicted" in {row["source"] for row in table}
    front, design_space, parallel_coordinates, *other_figures = plot_paper_figures(
        tmp_path, [tangle(90, seed) for seed in range(4)]
    ).values()
    assert list(front.data[0].x) == pytest.approx([float(row["strength_Pa"]) for row in table])
    assert list(front.data[1].x) == [design.strength for design in result.designs]
    assert list(design_space.data[0].x) == [float(row["new_nodes"]) for row in table]
    assert len(parallel_coordinates.data[0].dimensions) == 6 and len(other_figures) == 4


@pytest.mark.parametrize(
    ("web", "options"),
    [
        (generate_orb(100), {"model": "pna"}),
        (WEB, {"simulation": {"test": "shear"}}),
        (WEB, {"objectives": ["stiffness"]}),
    ],
)
def test_select_surrogate_falls_back_to_simulator_outside_model_domain(web, options):
    ranking = select_surrogate(web, Optimization(method="node-addition", **options), None, ignore_progress)
    assert ranking.surrogate is None and "The simulator ranked" in ranking.notes[0]


def test_stored_search_of_version_1_opens():
    result = read_front(str(STORED_DIRECTORY))
    (best,) = result.designs
    assert read_design(str(STORED_DIRECTORY), best.name).mass == pytest.approx(best.mass)
    assert read_web(Path(best.path), ReadOptions()).web.mass == pytest.approx(best.mass)
