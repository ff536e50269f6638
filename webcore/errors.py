"""Exceptions that are shown to users as one message."""

from typing import Self


class WebcoreError(Exception):
    """An error whose message is written for users. `field` names the invalid option."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class InputError(WebcoreError, ValueError):
    """The input is invalid, ambiguous or over a stated limit."""


class NewerVersionError(InputError):
    """A stored document has a format version that this release does not support."""


class SolveError(WebcoreError):
    """The solver did not reach equilibrium, so there is no number to report."""


class ConvergenceError(SolveError):
    """An equilibrium solve diverged or reached its iteration limit."""

    @classmethod
    def from_iteration_count(cls, iteration_count: int) -> Self:
        return cls(
            f"Equilibrium did not converge in {iteration_count:,} iterations, so there is no result. "
            "Check for threads that are much shorter or stiffer than the rest."
        )


class Cancelled(WebcoreError):
    """Raised by a progress callback to stop the work that called it."""
