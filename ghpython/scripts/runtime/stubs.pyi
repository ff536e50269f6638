"""Types for the checker alone."""

from typing import Any, Protocol, Sequence

from Grasshopper.Kernel.Data import GH_Path
from System.Diagnostics import Process as Process
from typing_extensions import TypeAlias

Branches: TypeAlias = list[tuple[GH_Path, list[Any]]]

class Tree(Protocol):
    """Grasshopper.DataTree."""

    @property
    def Paths(self) -> Sequence[GH_Path]: ...
    def Branch(self, path: GH_Path) -> Sequence[Any]: ...
    def EnsurePath(self, path: GH_Path) -> Sequence[Any]: ...
    def Add(self, data: Any, path: GH_Path) -> None: ...
