"""The solvers' nondimensional arrays, and the mapping between them and a `Web`."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from webcore.arrays import Float32Array, Floats, IndexArray, Ints, Mask
from webcore.mechanics.backends.jit import jit_kernel
from webcore.mechanics.constitutive import ROWS_PER_MATERIAL, build_constitutive_table
from webcore.parameters.base import Vector
from webcore.web import Web


class DiscreteModel(NamedTuple):
    """Free nodes come first. Nodal vectors have a fourth component, always zero, for SIMD."""

    free_count: int
    positions: Floats
    displacement_rate: Floats
    """Displacement per unit control parameter: prescribed at constrained nodes, estimated at free ones."""
    loads: Float32Array
    connectivity: IndexArray
    rest_length: Floats
    breaking_force: Float32Array
    """Zero for a broken thread."""
    breaking_strain: Float32Array
    table_offset: IndexArray
    constitutive_table: Float32Array


@dataclass(frozen=True, eq=False)
class ModelMapping:
    """Node numbering and scales. The box's longest side and the largest breaking force become 1."""

    web: Web
    constrained: Mask
    node_order: Ints
    """The web's node index for each node of the model."""
    length_scale: float
    force_scale: float
    breaking_force: Floats
    breaking_strain: Floats
    constitutive_table: Float32Array

    @classmethod
    def from_web(cls, web: Web, constrained: Mask) -> Self:
        node_order = np.argsort(constrained, kind="stable")
        breaking_force, breaking_strain = web.breaking_force, web.get_material_property("breaking_strain")
        length_scale, force_scale = max(web.box.size), float(breaking_force.max())
        table = build_constitutive_table(web.materials)
        return cls(
            web, constrained, node_order, length_scale, force_scale, breaking_force, breaking_strain, table
        )

    def build_model(
        self,
        positions: Floats | None = None,
        displacement_rate: Floats | None = None,
        loads: Floats | None = None,
        broken: Mask | None = None,
    ) -> DiscreteModel:
        """Convert SI arrays in the web's numbering. The default is undeformed, unloaded and intact."""
        web, node_count = self.web, len(self.node_order)
        free_count = node_count - int(np.count_nonzero(self.constrained))
        index_map = np.empty(node_count, np.uint32)
        index_map[self.node_order] = np.arange(node_count, dtype=np.uint32)
        breaking_force = (self.breaking_force / self.force_scale).astype(np.float32)
        if broken is not None:
            breaking_force[broken] = 0
        return DiscreteModel(
            free_count,
            self._pack_vectors(
                web.nodes if positions is None else positions, self.length_scale, web.box.origin
            ),
            self._pack_vectors(displacement_rate, self.length_scale),
            self._pack_vectors(loads, self.force_scale)[:free_count].astype(np.float32),
            index_map.take(web.threads),
            web.rest_length / self.length_scale,
            breaking_force,
            self.breaking_strain.astype(np.float32),
            (web.material * ROWS_PER_MATERIAL).astype(np.uint32),
            self.constitutive_table,
        )

    def unpack_vectors(self, packed: Floats | Float32Array) -> Floats:
        """Return the model's nodal vectors as (node_count, 3) in the web's numbering, not rescaled."""
        vectors = np.empty((len(self.node_order), 3))
        vectors[self.node_order] = packed.reshape(-1, 4)[: len(self.node_order), :3]
        return vectors

    def _pack_vectors(self, vectors: Floats | None, scale: float, origin: Vector = (0, 0, 0)) -> Floats:
        packed = np.zeros((len(self.node_order), 4))
        if vectors is not None:
            _gather_vectors(
                np.array(vectors, float, order="C"), self.node_order, np.array(origin, float), scale, packed
            )
        return packed


@jit_kernel()
def _gather_vectors(vectors: Floats, node_order: Ints, origin: Floats, scale: float, packed: Floats) -> None:
    for node in range(len(node_order)):
        for axis in range(3):
            packed[node, axis] = (vectors[node_order[node], axis] - origin[axis]) / scale
