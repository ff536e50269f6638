"""Options of a prediction."""

from typing import Annotated

from pydantic import Field

from webcore.parameters.base import Model


class Prediction(Model):
    model: Annotated[str, Field(pattern=r"^[\w-]{1,100}$")] = "default"
    """default, or one of the paper's: gcn, pna, perceiver."""
    hand_over: bool = True
    """Fall back to simulation for a web outside the default model's domain. If off, it is an error."""
    per_thread: bool = False
    """Also predict each thread's probability of being among the first ten to break along some axis."""
