"""Passes named tuples of arrays to compiled code as one pointer.

Numba unboxes every array of a tuple at each call from Python, and passes each member of each array as a
separate argument, which takes most of the compile time. Here a field is read from the Python object where it
is used. That needs no GIL: the tuple is immutable, and the caller holds it.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

_POINTER, _INDEX = ir.IntType(8).as_pointer(), ir.IntType(64)
_WORD_SIZE = 8
_BODY_OFFSET = object.__basicsize__
"""Of a float's value, and of the members of NumPy's `PyArrayObject`: data, nd, dimensions and strides."""
_TRUE_SYMBOL = "webcore_python_true"
binding.add_symbol(_TRUE_SYMBOL, id(True))


class _ReferenceType(types.Type):
    def __init__(self, name: str, fields: dict[str, types.Type]) -> None:
        super().__init__(f"{name}({', '.join(f'{field}: {kind}' for field, kind in fields.items())})")
        self.short_name, self.fields = name, fields

    @property
    def mangling_args(self) -> tuple[str, tuple[types.Type, ...]]:
        return self.short_name, tuple(self.fields.values())


register_model(_ReferenceType)(models.OpaqueModel)


def pass_by_reference[T: type](tuple_class: T) -> T:
    """Decorate a `NamedTuple` of arrays, floats, tuples of floats, bools and other such classes.

    Compiled code can only read its fields by name, and must not return a view of one to Python.
    """

    def get_type(value: Any, context: Any) -> _ReferenceType:
        if any(isinstance(item, np.bool_) for item in value):
            raise TypeError(f"A field of {tuple_class.__name__} is a numpy.bool; convert it to bool.")
        fields = {name: typeof_impl(item, context) for name, item in value._asdict().items()}
        return _ReferenceType(tuple_class.__name__, fields)

    typeof_impl.register(tuple_class)(get_type)
    return tuple_class


@unbox(_ReferenceType)
def _unbox_reference(_: Any, python_object: Any, _context: Any) -> NativeValue:
    return NativeValue(python_object)


@infer_getattr
class _FieldTemplate(AttributeTemplate):
    key = _ReferenceType

    def generic_resolve(self, reference: _ReferenceType, name: str) -> Any:  # type: ignore[override]
        return reference.fields.get(name)


@lower_getattr_generic(_ReferenceType)
def _lower_field(context: Any, builder: Any, reference: _ReferenceType, pointer: Any, name: str) -> Any:
    return _read_item(context, builder, pointer, list(reference.fields).index(name), reference.fields[name])


def _load_member(builder: Any, pointer: Any, offset: int, kind: ir.Type, target_size: int = 0) -> Any:
    """The metadata lets LLVM hoist the load out of loops. A loaded pointer has `target_size` valid bytes."""
    address = builder.gep(pointer, [_INDEX(offset)], inbounds=True, source_etype=ir.IntType(8))
    value = builder.load(builder.bitcast(address, kind.as_pointer()), typ=kind)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    if target_size:
        value.set_metadata("dereferenceable", builder.module.add_metadata([_INDEX(target_size)]))
        value.set_metadata("align", builder.module.add_metadata([_INDEX(_WORD_SIZE)]))
    return value


def _get_item_offset(index: int) -> int:
    return tuple.__basicsize__ + _WORD_SIZE * index


def _get_object_size(kind: types.Type) -> int:
    """The bytes of the Python object that compiled code reads."""
    if isinstance(kind, _ReferenceType):
        return _get_item_offset(len(kind.fields))
    return _BODY_OFFSET + 4 * _WORD_SIZE if isinstance(kind, types.Array) else 0


def _read_item(context: Any, builder: Any, container: Any, index: int, kind: types.Type) -> Any:
    """The native value of item `index` of the Python tuple `container`."""
    item = _load_member(builder, container, _get_item_offset(index), _POINTER, _get_object_size(kind))
    if isinstance(kind, _ReferenceType):
        return item
    if isinstance(kind, types.Array):
        return _read_array(context, builder, item, kind)
    if isinstance(kind, types.UniTuple):
        values = [_read_item(context, builder, item, index, kind.dtype) for index in range(len(kind))]
        return context.make_tuple(builder, kind, values)
    if kind == types.float64:
        return _load_member(builder, item, _BODY_OFFSET, ir.DoubleType())
    if kind == types.boolean:
        true = builder.module.globals.get(_TRUE_SYMBOL) or ir.GlobalVariable(
            builder.module, ir.IntType(8), _TRUE_SYMBOL
        )
        return builder.icmp_unsigned("==", item, true)
    raise TypeError(f"A field of type {kind} cannot be passed by reference.")


def _read_array(context: Any, builder: Any, item: Any, kind: types.Array) -> Any:
    element, array = context.get_data_type(kind.dtype), context.make_array(kind)(context, builder)
    shape, strides = (
        [_load_member(builder, values, _WORD_SIZE * axis, _INDEX) for axis in range(kind.ndim)]
        for values in (
            _load_member(builder, item, _BODY_OFFSET + _WORD_SIZE * member, _POINTER, _WORD_SIZE * kind.ndim)
            for member in (2, 3)
        )
    )
    context.populate_array(
        array,
        data=_load_member(builder, item, _BODY_OFFSET, element.as_pointer()),
        shape=shape,
        strides=strides,
        itemsize=context.get_abi_sizeof(element),
        meminfo=None,
    )
    return array._getvalue()
