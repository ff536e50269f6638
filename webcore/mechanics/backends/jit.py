"""The Numba options, decorators and cache key of every compiled function."""

import ast
import hashlib
import inspect
import re
from collections.abc import Callable, Iterator, Set
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import register_jitable

from webcore.mechanics.backends.pipeline import CalleeCompiler, KernelCache, KernelCompiler

type Function = Callable[..., Any]
"""In compiled code, `int` and `float` stand for NumPy scalars of any width."""

FASTMATH = frozenset({"contract", "reassoc", "nsz"})
"""NaN and infinity keep their meaning, so that the solvers can detect divergence."""
STRICT_MATH = frozenset({"contract"})
"""For the double-precision solvers, whose sums span many orders of magnitude."""
EXACT_MATH = frozenset[str]()
"""For geometric predicates, which need equal inputs to round equally."""

_CALLEE_OPTIONS: dict[str, Any] = {"pipeline_class": CalleeCompiler, "no_cpython_wrapper": True}
_FIRST_DEFINITION = re.compile(rb"^(?:@\w|(?:def|class) \w+[(:[])", re.MULTILINE)
"""Imports precede it. Parsing whole files would slow start-up."""
_MECHANICS_DIRECTORY = Path(__file__).parents[1]


def jit_kernel(*, allocates: bool = False, fastmath: Set[str] = FASTMATH) -> Callable[[Function], Function]:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk.

    Only a function with `allocates=True` may create arrays.
    """

    def decorate(function: Function) -> Function:
        # Numba checks only the function's own file, but names its cache files after `__qualname__`.
        function.__qualname__ += "_" + compute_source_digest(Path(inspect.getfile(function)))
        kernel = njit(pipeline_class=KernelCompiler, **_build_options(allocates, fastmath))(function)
        kernel._cache = KernelCache(function)
        return kernel

    return decorate


def jit_inline(*, allocates: bool = False, fastmath: Set[str] = FASTMATH) -> Callable[[Function], Function]:
    """Compile a function that only compiled code calls. LLVM inlines it where that is profitable."""
    return njit(**_CALLEE_OPTIONS, **_build_options(allocates, fastmath))


def jit_scalar(function: Function) -> Function:
    """Let kernels call `function`, which remains a plain Python function that any back end can compile."""
    return register_jitable(forceinline=True, **_CALLEE_OPTIONS, **_build_options(False, FASTMATH))(function)


def _build_options(allocates: bool, fastmath: Set[str]) -> dict[str, Any]:
    return {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": set(fastmath),
        # Disables reference counting of array arguments. Numba has no public option for this.
        "_nrt": allocates,
        "no_cfunc_wrapper": True,
    }


def compute_source_digest(path: Path, shared_directory: Path = _MECHANICS_DIRECTORY) -> str:
    """Hash the module at `path` and its transitive imports from its own directory or `shared_directory`.

    Compiled code must take its functions and constants from those modules.
    """
    sources, pending = {path}, [path]
    while pending:
        for imported in _find_imports(pending.pop(), shared_directory.parents[1]):
            is_tracked = imported.parent == path.parent or imported.is_relative_to(shared_directory)
            if is_tracked and imported not in sources:
                sources.add(imported)
                pending.append(imported)
    return hashlib.sha256(b"".join(source.read_bytes() for source in sorted(sources))).hexdigest()[:12]


@cache
def _find_imports(path: Path, import_root: Path) -> list[Path]:
    candidates = (import_root.joinpath(*name.split(".")).with_suffix(".py") for name in _parse_imports(path))
    return [candidate for candidate in candidates if candidate.is_file()]


def _parse_imports(path: Path) -> Iterator[str]:
    header = _FIRST_DEFINITION.split(path.read_bytes(), maxsplit=1)[0]
    for statement in ast.parse(header).body:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            yield statement.module
            yield from (f"{statement.module}.{alias.name}" for alias in statement.names)
