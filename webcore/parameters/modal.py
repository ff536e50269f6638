"""Options of the modal analysis."""

from typing import Annotated

from pydantic import Field

from webcore.parameters.base import Model


class ModalAnalysis(Model):
    count: Annotated[int, Field(ge=1, le=100)] = 10
    """The number of modes, from the lowest."""
    self_weight: bool = True
    """Include the tension and sag that the threads' weight causes, along -z."""
