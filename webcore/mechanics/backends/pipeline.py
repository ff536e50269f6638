"""Numba's compiler pipeline and cache, without the work that Webcore's kernels do not need.

By default, Numba optimizes and emits every function with all its callees, so a function at call depth n
is compiled n times. Here that happens once per kernel. These classes override private methods of Numba.
"""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.environment import lookup_environment
from numba.core.runtime import rtsys

_CALLEE_SYMBOL_PREFIXES = ("_ZN7webcore", "_ZN7cpython7webcore")
"""Functions, and the Python wrappers of kernels that another kernel calls."""
_NUMBA_ENVIRONMENT_PREFIX = "_ZN08NumbaEnv5numba"


class _CalleeLibrary(JITCodeLibrary):
    """LLVM IR that is linked into kernels, and never becomes machine code by itself."""

    @property
    def codegen(self) -> _CalleeLibrary:
        """Receives the `set_env` call that would write to the emitted module."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        # With internal linkage, LLVM deletes inlined callees and unused arguments.
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr" and function.name.startswith(_CALLEE_SYMBOL_PREFIXES):
                function.linkage = "internal"
        # Numba's own functions do not use their environments, but loading one imports its module.
        for variable in self._final_module.global_variables:
            if variable.name.startswith(_NUMBA_ENVIRONMENT_PREFIX):
                variable.linkage = "internal"
        super()._optimize_final_module()

    def _finalize_specific(self) -> None:
        """Set the callees' environments, as loading from the cache does."""
        super()._finalize_specific()
        for variable in self._final_module.global_variables:
            if (environment := lookup_environment(variable.name)) is not None:
                self.codegen.set_env(variable.name, environment)


class KernelCompiler(Compiler):
    library_class: type[JITCodeLibrary] = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class CalleeCompiler(KernelCompiler):
    library_class = _CalleeLibrary


class KernelCache(FunctionCache):
    """Loads machine code without importing Numba's typing and lowering registries."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)
