"""The web: read-only SI arrays, and edits that return a new web."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError
from webcore.materials import DEFAULT_DIAMETER, DRAGLINE, Material, get_material
from webcore.units import parse_quantity
from webcore.web.box import Box

AnchorRule = Literal["marked", "sample", "ends", "faces", "none"]
Assumption = Literal["material", "diameter"]

MAX_THREADS = 2_000_000
MAX_MATERIALS = 1000
MAX_NAME_LENGTH = 1000
"""Characters in a curve's name, which exports repeat for each of its threads."""
MAX_LENGTH = 1e9
MIN_LENGTH = 1e-15
MIN_PRESTRAIN = 1e-9
"""A smaller strain as drawn is the rounding error of a rest length."""
_THREAD_FIELDS = ("threads", "diameter", "rest_length", "material", "curve", "is_strut", "wall_thickness")


@dataclass(frozen=True, eq=False, repr=False)
class Web:
    """Nodes joined by threads: tension-only cables, and struts. Create one with `Web.build`."""

    nodes: Floats
    """(nodes, 3), m."""
    threads: Ints
    """(threads, 2), the node at each end."""
    diameter: Floats
    """(threads,), m."""
    rest_length: Floats
    """(threads,), m: longer than the chord if curved or slack, shorter if pretensioned."""
    material: Ints
    """(threads,), an index into `materials`."""
    curve: Ints
    """(threads,), the index of the drawn curve. Threads with the same index are one rope."""
    is_strut: Mask
    """(threads,): a pin-jointed bar that also takes compression."""
    wall_thickness: Floats
    """(threads,), m: of a tubular strut, whose `diameter` is the outer one; 0 for a solid section."""
    materials: tuple[Material, ...]
    anchors: Mask
    """(nodes,)."""
    anchor_rule: AnchorRule
    box: Box
    strain_limit: float
    unit: str = "mm"
    """The length unit that the user works in. It is for display and export only."""
    assumed: frozenset[Assumption] = frozenset()
    """The properties that took their default. The load test accepts neither."""
    curve_names: tuple[str, ...] = ()
    """One name per curve, or empty."""
    searched: bool = False
    """Whether a design search produced it. Models underestimate such webs."""

    def __post_init__(self) -> None:
        for name in ("nodes", "anchors", *_THREAD_FIELDS):
            object.__setattr__(self, name, _freeze_array(getattr(self, name)))
        _check_graph(self.nodes, self.threads)
        for name in ("diameter", "rest_length"):
            values = getattr(self, name)
            invalid_indices = np.flatnonzero(~((values > MIN_LENGTH) & (values < MAX_LENGTH)))
            if invalid_indices.size:
                label, index = name.replace("_", " "), invalid_indices[0]
                raise InputError(
                    f"Thread {index} has a {label} of {values[index]:g} m, which is not a usable length.",
                    name,
                )
        if self.material.min() < 0 or self.material.max() >= len(self.materials):
            raise InputError("A thread refers to a material that the web does not hold.", "material")
        if self.curve.min() < 0 or 0 < len(self.curve_names) <= self.curve.max():
            raise InputError("A thread refers to a curve that the web does not hold.", "curve")
        if len(self.materials) > MAX_MATERIALS:
            raise InputError(
                f"The web has {len(self.materials):,} materials; the limit is {MAX_MATERIALS:,}.", "materials"
            )
        _check_wall_thickness(self.wall_thickness, self.is_strut)
        _check_curve_names(self.curve_names)
        _check_box(self.box)

    @classmethod
    def build(
        cls,
        nodes: ArrayLike,
        threads: ArrayLike,
        *,
        diameter: ArrayLike | None = None,
        rest_length: ArrayLike | None = None,
        materials: tuple[Material, ...] | None = None,
        material: ArrayLike = 0,
        curve: ArrayLike | None = None,
        anchors: ArrayLike = (),
        struts: ArrayLike = (),
        wall_thickness: ArrayLike = 0.0,
        box: Box | None = None,
        **other_fields: Any,
    ) -> Self:
        """Build a web from SI arrays. `anchors` and `struts` are masks or indices.

        `diameter`, `rest_length` and `wall_thickness` may also be quantities, such as "8mm".
        """
        points = np.asarray(nodes, dtype=np.float64)
        connectivity = np.asarray(threads, dtype=np.int64)
        _check_graph(points, connectivity)
        thread_count = len(connectivity)
        anchor_mask = _build_node_mask(anchors, len(points))
        is_missing = {"diameter": diameter is None, "material": materials is None}
        materials = materials or (DRAGLINE,)
        defaults: dict[str, Any] = {
            "anchor_rule": "marked" if anchor_mask.any() else "none",
            "strain_limit": _compute_strain_limit(materials),
            "assumed": frozenset(name for name, missing in is_missing.items() if missing),
        }
        return cls(
            nodes=points,
            threads=connectivity,
            diameter=_broadcast_to_threads(
                DEFAULT_DIAMETER if diameter is None else diameter, thread_count, "diameter"
            ),
            rest_length=_broadcast_to_threads(
                _compute_chords(points, connectivity) if rest_length is None else rest_length,
                thread_count,
                "rest_length",
            ),
            material=_broadcast_to_threads(material, thread_count, "material", np.int64),
            curve=_broadcast_to_threads(
                np.arange(thread_count) if curve is None else curve, thread_count, "curve", np.int64
            ),
            is_strut=_build_strut_mask(struts, thread_count),
            wall_thickness=_broadcast_to_threads(wall_thickness, thread_count, "wall_thickness"),
            materials=materials,
            anchors=anchor_mask,
            box=box or Box.from_points(points, connectivity),
            **(defaults | other_fields),
        )

    def __repr__(self) -> str:
        return f"Web({len(self.nodes)} nodes, {len(self.threads)} threads, {self.anchors.sum()} anchors)"

    @cached_property
    def chord(self) -> Floats:
        return _freeze_array(_compute_chords(self.nodes, self.threads))

    @cached_property
    def degree(self) -> Ints:
        return _freeze_array(np.bincount(self.threads.ravel(), minlength=len(self.nodes)))

    @cached_property
    def has_struts(self) -> bool:
        return bool(self.is_strut.any())

    @property
    def area(self) -> Floats:
        return compute_area(self.diameter, self.wall_thickness)

    @property
    def second_moment_of_area(self) -> Floats:
        """(threads,), m4."""
        return self.area * (self.diameter**2 + _compute_bore(self.diameter, self.wall_thickness) ** 2) / 16

    @property
    def thread_mass(self) -> Floats:
        return self.get_material_property("density") * self.area * self.rest_length

    @property
    def breaking_force(self) -> Floats:
        return self.get_material_property("strength") * self.area

    @property
    def mass(self) -> float:
        return float(self.thread_mass.sum())

    @property
    def length(self) -> float:
        """Total rest length, m."""
        return float(self.rest_length.sum())

    def get_material_property(
        self, name: Literal["density", "strength", "toughness", "breaking_strain"]
    ) -> Floats:
        """Return the property `name` of each thread's material, shape (threads,)."""
        return np.array([getattr(material, name) for material in self.materials], dtype=np.float64)[
            self.material
        ]

    def with_diameter(self, diameter: ArrayLike) -> Self:
        """Set diameters, in m or as a quantity such as "8mm".

        Prestressed threads keep their force, so their rest lengths change: see `compute_rest_length`.
        """
        values = _broadcast_to_threads(diameter, len(self.threads), "diameter")
        web = replace(self, diameter=values, assumed=self.assumed - {"diameter"})
        if not self.has_prestress_force.any():
            return web
        return web.with_rest_length(self.compute_rest_length(values))

    @cached_property
    def has_prestress_force(self) -> Mask:
        """(threads,): stressed as drawn. With an assumed material or diameter, only the strain is known."""
        is_compressed = self.is_strut & (self.chord < (1 - MIN_PRESTRAIN) * self.rest_length)
        is_stretched = self.chord > (1 + MIN_PRESTRAIN) * self.rest_length
        return _freeze_array((is_stretched | is_compressed) & (not self.assumed))

    def compute_rest_length(self, diameter: Floats) -> Floats:
        """Return the rest lengths at which threads of `diameter` have the current prestress forces."""
        rest_length = self.rest_length.copy()
        changed_indices = np.flatnonzero(self.has_prestress_force & (diameter != self.diameter))
        for index in np.unique(self.material[changed_indices]):
            material, threads = (
                self.materials[index],
                changed_indices[self.material[changed_indices] == index],
            )
            strain = self.chord[threads] / rest_length[threads] - 1
            stress, wall_thickness = material.compute_stress(np.abs(strain)), self.wall_thickness[threads]
            area_ratio = self.area[threads] / compute_area(diameter[threads], wall_thickness)
            strain = np.sign(strain) * material.compute_strain(stress * area_ratio)
            # A thread in a curve's initial zero-stress range has no force to keep.
            rest_length[threads] = np.where(
                stress > 0, self.chord[threads] / (1 + strain), rest_length[threads]
            )
        return rest_length

    def with_rest_length(self, rest_length: ArrayLike) -> Self:
        return replace(self, rest_length=_broadcast_to_threads(rest_length, len(self.threads), "rest_length"))

    def with_material(self, material: Material | str) -> Self:
        """Assign `material`, or the built-in one of that name, to every thread. Resets the strain limit."""
        if isinstance(material, str):
            material = get_material(material)
        return replace(
            self,
            materials=(material,),
            material=np.zeros_like(self.material),
            strain_limit=_compute_strain_limit((material,)),
            assumed=self.assumed - {"material"},
        )

    def with_struts(self, struts: ArrayLike, wall_thickness: ArrayLike = 0.0) -> Self:
        """Make exactly the threads in `struts`, a mask or indices, struts. Rest lengths do not change.

        `wall_thickness`, in m or as a quantity, is one value or one for each of `struts`. 0 is solid.
        """
        is_strut, walls = _build_strut_mask(struts, len(self.threads)), np.zeros(len(self.threads))
        selection = np.asarray(struts)
        indices = np.flatnonzero(is_strut) if selection.dtype == bool else selection.astype(np.int64).ravel()
        walls[indices] = _broadcast_to_threads(wall_thickness, len(indices), "wall_thickness")
        return replace(self, is_strut=is_strut, wall_thickness=walls)

    def with_anchors(self, anchors: ArrayLike, rule: AnchorRule = "marked") -> Self:
        return replace(self, anchors=_build_node_mask(anchors, len(self.nodes)), anchor_rule=rule)

    def with_nodes_at(self, nodes: Floats) -> Self:
        """Move the nodes, keeping the box and each thread's ratio of rest length to chord."""
        ratio = np.divide(
            _compute_chords(nodes, self.threads),
            self.chord,
            out=np.ones_like(self.chord),
            where=self.chord > 0,
        )
        return replace(self, nodes=nodes, rest_length=self.rest_length * ratio)

    def with_only_threads(self, selection: Mask | Ints) -> Self:
        """Keep the threads in `selection`. Nodes keep their indices, even if left without a thread."""
        return replace(self, **{name: getattr(self, name)[selection] for name in _THREAD_FIELDS})

    def with_added_nodes(self, nodes: Floats) -> Self:
        added_anchors = np.zeros(len(nodes), dtype=bool)
        return replace(
            self, nodes=np.vstack([self.nodes, nodes]), anchors=np.append(self.anchors, added_anchors)
        )

    def with_added_threads(self, threads: Ints, diameter: ArrayLike, material: ArrayLike = 0) -> Self:
        """Append straight cables, each with a new curve index."""
        thread_count = len(threads)
        first_curve = max(int(self.curve.max()) + 1, len(self.curve_names))
        added_fields = {
            "threads": threads,
            "diameter": _broadcast_to_threads(diameter, thread_count, "diameter"),
            "rest_length": _compute_chords(self.nodes, threads),
            "material": _broadcast_to_threads(material, thread_count, "material", np.int64),
            "curve": first_curve + np.arange(thread_count),
            "is_strut": np.zeros(thread_count, dtype=bool),
            "wall_thickness": np.zeros(thread_count),
        }
        fields: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), added_fields[name]]) for name in _THREAD_FIELDS
        }
        return replace(
            self, curve_names=self.curve_names and self.curve_names + ("",) * thread_count, **fields
        )

    def without_unused_nodes(self) -> Self:
        is_used = self.degree > 0
        index_map = np.cumsum(is_used) - 1
        return replace(
            self, nodes=self.nodes[is_used], anchors=self.anchors[is_used], threads=index_map[self.threads]
        )

    def label_connected_components(self) -> Ints:
        """Return the index of each node's connected component."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        adjacency = coo_array(
            (np.ones(len(self.threads)), tuple(self.threads.T)), shape=(len(self.nodes),) * 2
        )
        return np.asarray(connected_components(adjacency, directed=False)[1], dtype=np.int64)


def compute_area(diameter: Floats, wall_thickness: Floats) -> Floats:
    """Of a circular section, which is solid if `wall_thickness` is 0 or at least the radius."""
    if not wall_thickness.any():
        return np.pi / 4 * diameter**2
    return np.pi / 4 * (diameter**2 - _compute_bore(diameter, wall_thickness) ** 2)


def _compute_bore(diameter: Floats, wall_thickness: Floats) -> Floats:
    return np.asarray(np.maximum(diameter - 2 * wall_thickness, 0) * (wall_thickness > 0))


def _compute_strain_limit(materials: tuple[Material, ...]) -> float:
    return 1 + 3 * max(material.breaking_strain for material in materials)


def _compute_chords(nodes: Floats, threads: Ints) -> Floats:
    spans = nodes.take(threads[:, 1], axis=0) - nodes.take(threads[:, 0], axis=0)
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", spans, spans)))


def _freeze_array(array: Any) -> Any:
    """Return a read-only copy, or `array` if it is one, so that the caller cannot mutate the web."""
    if array.flags.writeable or not array.flags.owndata:
        array = np.array(array, order="C")
        array.flags.writeable = False
    return array


def _broadcast_to_threads(values: ArrayLike, thread_count: int, name: str, dtype: type = np.float64) -> Any:
    """Broadcast `values` to shape (thread_count,). Float fields are lengths, and may be quantities."""
    try:
        array: Any = np.asarray(_parse_lengths(values) if dtype is np.float64 else values, dtype=dtype)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: {error}", name) from None
    if array.shape not in ((), (1,), (thread_count,)):
        raise InputError(
            f"Give one {name} or one for each of the {thread_count} threads, not {array.size}.", name
        )
    return np.broadcast_to(array, (thread_count,))


def _parse_lengths(values: Any) -> Any:
    """Convert each string in `values` to metres. NumPy would silently read "8" as 8 m."""
    if np.asarray(values).dtype.kind not in "UO":
        return values
    if isinstance(values, str):
        return parse_quantity(values, "length")
    return [parse_quantity(value, "length") if isinstance(value, str) else value for value in values]


def _build_node_mask(selection: ArrayLike, node_count: int) -> Mask:
    error = InputError(f"An anchor is not one of the web's {node_count} nodes.", "anchors")
    return _build_mask(selection, node_count, error)


def _build_strut_mask(selection: ArrayLike, thread_count: int) -> Mask:
    error = InputError(f"A strut is not one of the web's {thread_count} threads.", "struts")
    return _build_mask(selection, thread_count, error)


def _build_mask(selection: ArrayLike, size: int, error: InputError) -> Mask:
    array = np.asarray(selection)
    if array.dtype == bool and array.shape == (size,):
        return array
    if array.dtype.kind not in "iuf" or (array.size and (array.min() < 0 or array.max() >= size)):
        raise error
    mask = np.zeros(size, dtype=bool)
    mask[array.astype(np.int64)] = True
    return mask


def _check_wall_thickness(wall_thickness: Floats, is_strut: Mask) -> None:
    is_usable = is_strut & (wall_thickness > MIN_LENGTH) & (wall_thickness < MAX_LENGTH)
    for thread in np.flatnonzero((wall_thickness != 0) & ~is_usable)[:1]:
        reason = "which is not a usable length" if is_strut[thread] else "but only a strut can be a tube"
        raise InputError(
            f"Thread {thread} has a wall thickness of {wall_thickness[thread]:g} m, {reason}.",
            "wall_thickness",
        )


def _check_curve_names(names: tuple[str, ...]) -> None:
    longest = max(names, key=len, default="")
    if len(longest) > MAX_NAME_LENGTH:
        raise InputError(
            f"The name of curve {names.index(longest)} has {len(longest):,} characters; "
            f"the limit is {MAX_NAME_LENGTH:,}.",
            "curve_names",
        )


def _check_box(box: Box) -> None:
    """Stresses divide by the product of the sizes, which must neither underflow nor overflow."""
    for index, size in enumerate(box.size):
        if size > 4 * MAX_LENGTH or (index < len(box.axes) and size < MIN_LENGTH):
            raise InputError(f"The box has a size of {size:g} m, which is not a usable length.", "box.size")
    if max(map(abs, box.origin)) > 4 * MAX_LENGTH:
        raise InputError(f"The box's origin, {box.origin} m, is not a usable position.", "box.origin")


def _check_graph(nodes: Floats, threads: Ints) -> None:
    if threads.size == 0:
        raise InputError("The web is empty: it has no threads.", "threads")
    if nodes.shape[1:] != (3,) or threads.shape[1:] != (2,):
        raise InputError("A web needs three coordinates a node and two nodes a thread.", "nodes")
    if len(threads) > MAX_THREADS:
        raise InputError(f"The web has {len(threads):,} threads; the limit is {MAX_THREADS:,}.", "threads")
    is_valid = np.abs(nodes) < MAX_LENGTH
    if not is_valid.all():
        node, axis = np.argwhere(~is_valid)[0]
        raise InputError(
            f"Node {node} has {nodes[node, axis]} for {'xyz'[axis]}, which is not a usable coordinate.",
            "nodes",
        )
    is_out_of_range = (threads < 0) | (threads >= len(nodes))
    if is_out_of_range.any():
        thread, end = np.argwhere(is_out_of_range)[0]
        raise InputError(
            f"Thread {thread} ends at node {threads[thread, end]}, but the nodes are 0 to {len(nodes) - 1}.",
            "threads",
        )
