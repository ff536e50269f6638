from typing import NamedTuple

import numpy as np
import pytest
from numba import njit

from webcore.mechanics.solvers.references import pass_by_reference


@pass_by_reference
class Options(NamedTuple):
    is_negated: bool
    scale: float
    weights: tuple[float, float]


@pass_by_reference
class Arguments(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    options: Options


@njit(nogil=True)
def combine_columns(arguments):
    options, source = arguments.options, arguments.source
    for row in range(len(source)):
        value = options.scale * (options.weights[0] * source[row, 0] + options.weights[1] * source[row, -1])
        arguments.target[row] = -value if options.is_negated else value


@pytest.mark.parametrize("is_negated", [False, True])
def test_compiled_code_reads_fields_of_nested_tuples_with_strided_arrays(is_negated):
    source, target = np.arange(30).reshape(6, 5)[::-2, 1:4], np.zeros(3, np.float32)
    combine_columns(Arguments(source, target, Options(is_negated, 0.5, (2.0, 3.0))))
    assert target.tolist() == ((-0.5 if is_negated else 0.5) * (source @ [2, 0, 3])).tolist()


def test_numpy_bool_field_is_rejected():
    with pytest.raises(TypeError, match="convert it to bool"):
        combine_columns(Arguments(np.zeros((1, 1)), np.zeros(1), Options(np.True_, 0.5, (2.0, 3.0))))
