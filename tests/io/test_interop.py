import pandas as pd
import pytest
import torch
from compas.datastructures import Mesh
from torch_geometric.data import Data

from tests.io.webs import assert_webs_equal, build_edge_case_web
from webcore.io import interop
from webcore.parameters.reading import ReadOptions

METER_OPTIONS = ReadOptions(units="m")


def test_interop_round_trips_compas_pandas_and_pyg():
    web = build_edge_case_web()
    assert_webs_equal(interop.from_compas(interop.to_compas(web)), web)
    assert_webs_equal(interop.from_frames(*interop.to_frames(web)), web)
    assert_webs_equal(interop.from_pyg(interop.to_pyg(web)), web)
    assert interop.to_pyg(web).validate()


def test_interop_imports_objects_without_metadata():
    nodes = pd.DataFrame({"x": [0, 3, 3], "y": [0, 0, 4], "z": 0}, index=["p", "q", "r"])
    edges = pd.DataFrame({"source": ["p", "q"], "target": ["q", "r"]})
    data = Data(
        pos=torch.tensor([[0.0, 0], [3, 0], [3, 4]]), edge_index=torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    )
    for web in (interop.from_frames(nodes, edges, METER_OPTIONS), interop.from_pyg(data, METER_OPTIONS)):
        assert (web.threads.tolist(), web.length) == ([[0, 1], [1, 2]], 7)
    assert interop.from_compas(Mesh.from_meshgrid(2, 2), METER_OPTIONS).length == pytest.approx(12)
