"""The box that strains and stresses refer to."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from webcore.arrays import Floats, Ints, Mask
from webcore.errors import InputError
from webcore.parameters.base import Model, Vector
from webcore.web.orientation import align_plane_frame, align_space_frame

# Fractions of the box's length.
MAX_FLAT_THICKNESS = 0.1
MAX_LINE_WIDTH = 1e-3
MAX_SINGLE_ROPE_WIDTH = 0.02
FACE_MARGIN = 0.02


class Box(Model):
    """A box in its own frame. The first `len(axes)` directions of the frame are tested."""

    origin: Vector
    """The minimum corner, in world coordinates, m."""
    size: Vector
    """m along each direction of the frame."""
    frame: tuple[Vector, Vector, Vector] = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    """Three orthonormal vectors."""
    axes: Annotated[str, Field(pattern="^(xyz|xy|xz|yz|x|y|z)$")] = "xyz"
    """The world axis nearest to each tested direction: two for a flat web, one for a line."""

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        frame = np.array(self.frame)
        if np.abs(frame).max() > 2 or np.abs(frame @ frame.T - np.eye(3)).max() > 1e-6:
            raise ValueError("a box's frame must be three unit vectors at right angles")
        if min(self.size) < 0 or min(self.size[: len(self.axes)]) <= 0:
            raise ValueError("a box needs a positive size along each tested axis")
        return self

    @classmethod
    def from_points(cls, points: Floats, threads: Ints | None = None) -> Self:
        """The bounding box of `points`, or of those that `threads` connect.

        That of a flat or straight web lies in its plane or along its line, and that of a rectangular
        specimen along its edges.
        """
        spans, max_line_width = np.empty((0, 3)), MAX_LINE_WIDTH
        if threads is not None:
            degree = np.bincount(threads.ravel(), minlength=len(points))
            spans, points = points[threads[:, 1]] - points[threads[:, 0]], points[degree > 0]
            if degree.max() <= 2 and (degree == 1).sum() == 2:
                max_line_width = MAX_SINGLE_ROPE_WIDTH
        frame, axes = _find_frame(points - points.mean(axis=0), spans, max_line_width)
        local = (points - points[0]) @ frame.T
        is_world_aligned = axes == "xyz" and np.array_equal(frame, np.eye(3))
        origin = points.min(axis=0) if is_world_aligned else points[0] + local.min(axis=0) @ frame
        return cls(
            origin=origin.tolist(), size=np.ptp(local, axis=0).tolist(), frame=frame.tolist(), axes=axes
        )

    @property
    def is_flat(self) -> bool:
        return len(self.axes) < 3

    @property
    def measure(self) -> float:
        """The volume; the area of a flat box; or the length of a line."""
        return math.prod(self.size[: len(self.axes)])

    @property
    def strength_unit(self) -> str:
        return ("N", "N/m", "Pa")[len(self.axes) - 1]

    @property
    def toughness_unit(self) -> str:
        return ("J/m", "J/m2", "J/m3")[len(self.axes) - 1]

    def to_local(self, points: Floats) -> Floats:
        return np.asarray((points - np.array(self.origin)) @ np.array(self.frame).T)

    def to_world(self, local: Floats) -> Floats:
        return np.asarray(local @ np.array(self.frame) + np.array(self.origin))

    def is_near_face(self, points: Floats, axis: int) -> Mask:
        """Return the mask of `points` within `FACE_MARGIN` of either end face along the tested `axis`."""
        fraction = self.to_local(points)[:, axis] / self.size[axis]
        return np.asarray(np.abs(fraction - 0.5) >= 0.5 - FACE_MARGIN - 1e-9)


def _find_frame(centered_points: Floats, spans: Floats, max_line_width: float) -> tuple[Floats, str]:
    """Return the frame and the tested axes. `max_line_width` is a fraction of the web's length."""
    if not np.ptp(centered_points, axis=0).any():
        raise InputError("The web has no size: all its nodes are at one point.")
    centered_points = centered_points / np.ptp(centered_points, axis=0).max()
    principal_axes = np.linalg.eigh(centered_points.T @ centered_points)[1].T
    normal, minor_axis, major_axis = principal_axes
    if max(np.ptp(centered_points @ minor_axis), np.ptp(centered_points @ normal)) < max_line_width * np.ptp(
        centered_points @ major_axis
    ):
        nearest_axis = int(np.abs(major_axis).argmax())
        return np.array([major_axis * np.sign(major_axis[nearest_axis]), minor_axis, normal]), "xyz"[
            nearest_axis
        ]
    frame, axes = _build_plane_frame(normal)
    frame = align_plane_frame(centered_points, spans, frame)
    extent = np.ptp(centered_points @ frame.T, axis=0)
    if extent[2] < MAX_FLAT_THICKNESS * extent.max():
        return frame, axes
    return align_space_frame(centered_points, spans, principal_axes), "xyz"


def _build_plane_frame(normal: Floats) -> tuple[Floats, str]:
    in_plane = np.delete(np.arange(3), np.abs(normal).argmax())
    projected = np.eye(3)[in_plane] - np.outer(normal[in_plane], normal)
    # The nearest orthonormal pair (polar decomposition) is biased toward neither axis.
    left, _, right = np.linalg.svd(projected, full_matrices=False)
    first, second = left @ right
    return np.array([first, second, np.cross(first, second)]), "".join("xyz"[axis] for axis in in_plane)
