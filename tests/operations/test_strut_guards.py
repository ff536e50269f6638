import pytest

import webcore as wc
from webcore.errors import InputError
from webcore.operations import generation
from webcore.operations.dataset import create_dataset
from webcore.operations.export import export_web
from webcore.parameters.dataset import Dataset
from webcore.parameters.export import Export
from webcore.parameters.synthesis import CubeComposition, NodeAddition

OPERATIONS = {
    "stretch test": lambda web, _: wc.simulate(web),
    "grip test": lambda web, _: wc.simulate(web, wc.Simulation(test="grip")),
    "shear test": lambda web, _: wc.simulate_many([web], wc.Simulation(test="shear")),
    "Prediction": lambda web, _: wc.predict([web]),
    "design search": lambda web, directory: wc.optimize(web, wc.Optimization(), directory),
    "data set": lambda web, directory: create_dataset(Dataset(), directory, webs={"web": web}),
    "Node addition": lambda web, _: generation.add_nodes(web, NodeAddition()),
    "Cropping": lambda web, _: generation.compose_cubes(web, None, CubeComposition()),
    "Cube composition": lambda web, _: generation.compose_cubes(web, web, CubeComposition()),
    "LAMMPS input": lambda web, _: export_web(web, Export(format="lammps")),
    "printing": lambda web, _: export_web(web, Export(format="stl")),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation_refuses_struts_by_name(name, tmp_path):
    web = wc.generate(wc.Generation(family="tangle", threads=100)).with_struts([3])
    with pytest.raises(InputError, match=f"{name} does not support struts, and this web has strut 3"):
        OPERATIONS[name](web, tmp_path / "out")
