"""Test helpers: pin-jointed models as plain data, and their solution by Webcore and by OpenSees.

A model has nodes, edges, fixed, axial_stiffness, rest_length, tension_only and loads, in SI units.
"""

import numpy as np

from webcore.materials import Material
from webcore.mechanics.load_test import run_load_test
from webcore.parameters.simulation import LoadCase, PointLoad, Simulation
from webcore.web import Web

MODULUS = 1e10
LINEAR = Material(name="linear", strain=(0, 0.02), stress=(0, 0.02 * MODULUS), density=1000)


def build_model_web(model):
    return Web.build(
        model["nodes"],
        model["edges"],
        diameter=np.sqrt(np.array(model["axial_stiffness"]) / MODULUS * 4 / np.pi),
        rest_length=model["rest_length"],
        materials=(LINEAR,),
        anchors=model["fixed"],
        struts=~np.array(model["tension_only"]),
    )


def run_model(model, **options):
    """The load test's result for the model's nodal loads, without self-weight."""
    points = [
        PointLoad(at=tuple(position), force=float(np.linalg.norm(load)), direction=tuple(load))
        for node, (position, load) in enumerate(zip(model["nodes"], model["loads"], strict=True))
        if any(load) and node not in model["fixed"]
    ]
    simulation = Simulation(test="load", cases=[LoadCase(points=points)], self_weight=False, **options)
    return run_load_test(build_model_web(model), simulation).cases[0]


def build_random_model(seed):
    """An irregular prestressed net on a few masts, with flying struts on underslung cables."""
    rng = np.random.default_rng(seed)
    size = int(rng.integers(5, 9))
    grid = np.arange(size**2).reshape(size, size)
    plan = np.column_stack(np.divmod(grid.ravel(), size)) + rng.uniform(-0.25, 0.25, (size**2, 2))
    nodes = np.column_stack([plan, rng.uniform(-0.05, 0.05, size**2)]).tolist()
    fixed = np.setdiff1d(grid, grid[1:-1, 1:-1]).tolist()
    neighbors = (grid[:-1, 1:-1], grid[1:, 1:-1]), (grid[1:-1, :-1], grid[1:-1, 1:])
    cables = np.vstack([np.column_stack([start.ravel(), end.ravel()]) for start, end in neighbors]).tolist()
    struts = []
    for top in rng.choice(grid[1:-1, 1:-1].ravel(), rng.integers(2, 5), replace=False).tolist():
        foot = len(nodes)
        nodes.append((nodes[top] + rng.uniform([-0.3, -0.3, -2], [0.3, 0.3, -1])).tolist())
        struts.append([foot, top])
        if rng.random() < 0.5:
            fixed.append(foot)
        else:
            cables += [[foot, int(grid[index])] for index in ((0, 1), (1, -1), (-1, -2), (-2, 0))]
    edges = np.array(cables + struts)
    is_cable = np.arange(len(edges)) < len(cables)
    lengths = np.linalg.norm(np.subtract(*np.array(nodes)[edges.T]), axis=1)
    loads = rng.normal([0, 0, -100], 40, (len(nodes), 3))
    loads[fixed] = 0
    return {
        "nodes": nodes,
        "edges": edges.tolist(),
        "fixed": fixed,
        "axial_stiffness": (np.where(is_cable, 1e6, 5e7) * rng.uniform(0.5, 2, len(edges))).tolist(),
        "rest_length": (lengths / (1 + is_cable * rng.uniform(0.002, 0.004, len(edges)))).tolist(),
        "tension_only": is_cable.tolist(),
        "loads": loads.tolist(),
    }


def define_opensees_model(ops, model):
    """Corotational trusses with the force EA (L - L0) / L0, under load control."""
    ops.wipe()
    ops.model("basic", "-ndm", 3, "-ndf", 3)
    nodes = np.array(model["nodes"], dtype=float)
    for node, position in enumerate(nodes.tolist()):
        ops.node(node, *position)
    for node in model["fixed"]:
        ops.fix(node, 1, 1, 1)
    ops.uniaxialMaterial("Elastic", 0, 1.0)
    ops.uniaxialMaterial("Elastic", 1, 1.0, 0.0, 1e-12)
    lengths = np.linalg.norm(np.subtract(*nodes[np.transpose(model["edges"])]), axis=1)
    for edge, ratio in enumerate((lengths / model["rest_length"]).tolist()):
        # OpenSees measures strain from the drawn length.
        ops.uniaxialMaterial("InitStrainMaterial", edge + 2, int(model["tension_only"][edge]), 1 - 1 / ratio)
        ops.element(
            "corotTruss", edge, *model["edges"][edge], model["axial_stiffness"][edge] * ratio, edge + 2
        )
    ops.timeSeries("Linear", 1)
    ops.pattern("Plain", 1, 1)
    for node, load in enumerate(model["loads"]):
        ops.load(node, *map(float, load))
    ops.constraints("Plain")
    ops.test("NormUnbalance", 1e-6 * float(np.linalg.norm(model["loads"])), 100)
    ops.algorithm("Newton")


def solve_opensees_model(ops, model, step_count, system="Mumps", numberer="Plain"):
    """Whether the analysis of the model that was defined converges."""
    ops.numberer(numberer)
    ops.system(system)
    ops.integrator("LoadControl", 1 / step_count)
    ops.analysis("Static")
    return ops.analyze(step_count) == 0


def read_opensees_result(ops, model):
    """Displacements and axial forces."""
    displacements = [ops.nodeDisp(node) for node in range(len(model["nodes"]))]
    return np.array(displacements), np.array([ops.basicForce(edge)[0] for edge in range(len(model["edges"]))])
