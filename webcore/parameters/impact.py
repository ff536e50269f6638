"""Options of an impact."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from webcore.parameters.base import Length, Mass, Model, Point, Speed, Vector
from webcore.parameters.simulation import DOWN, Accuracy
from webcore.units import GRAVITY

DEFAULT_IMPACTOR_DIAMETER = 0.5


class Impact(Model):
    """A rigid sphere that falls or is thrown."""

    mass: Annotated[Mass, Field(ge=1e-15, le=1e9)]
    """The impactor's mass, such as 100kg."""
    drop_height: Annotated[Length, Field(ge=0, le=1e4)] | None = None
    """The height of the free fall before first contact, such as 2m."""
    speed: Annotated[Speed, Field(gt=0, le=1e3)] | None = None
    """Instead of a drop height: the speed at first contact, such as 2m/s."""
    direction: Vector = DOWN
    """With a speed: the direction of the throw. Gravity always acts along -z."""
    at: Point | None = None
    """A point on the impactor's line of approach. Default: the worst of a spread of points."""
    impactor_diameter: Annotated[Length, Field(ge=0, le=1e4)] = DEFAULT_IMPACTOR_DIAMETER
    """The sphere's diameter. With 0 it is a point mass that stays on the nearest point of a thread."""
    damping: Annotated[float, Field(ge=0, le=10)] = 0.0
    """The damping ratio of the impactor's motion on the web, as a fraction of critical. 0 gives the
    highest peaks."""
    air_drag: bool = True
    """Apply the drag of still air to the threads. It matters for silk, and hardly for rope."""
    self_weight: bool = True
    """Add the threads' weight, along -z. Their inertia and the impactor's weight always act."""
    joint_efficiency: Annotated[float, Field(gt=0, le=1)] = 0.5
    """Threads break at this fraction of their strength. Knots retain about half."""
    accuracy: Accuracy = "default"
    """converged doubles the subdivision of the threads, and takes about four times longer."""

    @model_validator(mode="after")
    def _check_approach(self) -> Self:
        if (self.drop_height is None) == (self.speed is None):
            raise ValueError("give either drop_height, such as 2m, or speed, such as 6m/s")
        if not 0 < math.hypot(*self.direction) < math.inf:
            raise ValueError(f"direction must have a nonzero, finite length; got {self.direction}")
        if self.speed is None and not self.is_vertical:
            raise ValueError(f"drop_height needs the direction (0, 0, -1); give a speed for {self.direction}")
        return self

    @property
    def is_vertical(self) -> bool:
        """Whether the impactor moves straight down."""
        return self.direction[:2] == (0, 0) and self.direction[2] < 0

    @property
    def contact_speed(self) -> float:
        """m/s at first contact."""
        return self.speed or math.sqrt(2 * GRAVITY * (self.drop_height or 0.0))
