"""CPU kernels in Numba, with explicit SIMD vectors.

Numba compiles a kernel when it is first called, needs no C compiler, and caches the result on disk.
It does not vectorise short loops over channels, so kernels work on `Vector`s of float32 instead.
LLVM maps those to the registers that the CPU has, whatever their width.

Inside a kernel, vectors add, subtract and multiply with each other and with scalars. Nothing checks
bounds. Arrays must be C-contiguous, of float32, uint8, or uint16 that holds the bits of bfloat16.

Numba's cache notices only changes to a kernel's own file. After a change to this module, or to a
constant that a kernel imports, delete the `.nbi` files in the `__pycache__` folders.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from torch import Tensor

intrinsic: Callable[..., Any] = numba.extending.intrinsic
"""Makes a function for kernels from one that gives its types, and a generator of its LLVM code.

The first parameter, Numba's typing context, is not given by callers.
"""

_FLOAT = ir.FloatType()
_INT32 = ir.IntType(32)
_FAST_MATH = ("contract", "nnan", "ninf", "nsz")
"""Lets a product and a sum fuse into one instruction, but keeps the order of sums."""
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": set(_FAST_MATH),
    "no_cfunc_wrapper": True,
    # Without Numba's runtime there is no reference counting, and nothing can be allocated.
    "_nrt": False,
}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` at its first call. It runs without the GIL."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder can be written, so every process compiles for itself.
        return numba.njit(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that only kernels call. It becomes part of them."""
    options: dict[str, Any] = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)


def as_array(tensor: Tensor) -> np.ndarray:
    """A CPU tensor's memory as a kernel takes it. NumPy has no bfloat16, so that becomes uint16."""
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def empty(shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """`torch.empty` from NumPy's allocator, whose huge pages save most page faults."""
    flat = np.empty(np.prod(shape) * dtype.itemsize, np.uint8)
    return torch.from_numpy(flat).view(dtype).view(shape)


class Vector(types.Type):
    """Numba's type for a number of float32 lanes."""

    def __init__(self, lanes: int) -> None:
        super().__init__(f"Vector({lanes})")
        self.lanes = lanes


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(_FLOAT, kind.lanes))


@intrinsic(prefer_literal=True)
def zeros(typing: Any, lanes: Any) -> Any:
    """A vector of zeros. `lanes` is a constant."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _constant(_FLOAT, 0, lanes.literal_value)

    return Vector(lanes.literal_value)(lanes), generate


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The `lanes` values from `array[index]` on. `index` is a tuple, and `lanes` a constant."""
    count = lanes.literal_value

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _pointer(context, builder, array, arguments[0], index, arguments[1])
        stored = ir.VectorType(context.get_data_type(array.dtype), count)
        values = builder.load(builder.bitcast(pointer, stored.as_pointer()), align=1)
        if array.dtype == types.float32:
            return values
        words = builder.zext(values, ir.VectorType(_INT32, count))
        floats = ir.VectorType(_FLOAT, count)
        if array.dtype == types.uint8:
            return builder.sitofp(words, floats)
        return builder.bitcast(builder.shl(words, _constant(_INT32, 16, count)), floats)

    return Vector(count)(array, index, lanes), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from `array[index]` on. It is rounded, and for bytes clamped to 0..255."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, array, arguments[0], index, arguments[1])
        values = _narrowed(builder, arguments[2], array.dtype)
        builder.store(values, builder.bitcast(pointer, values.type.as_pointer()), align=1)

    return types.void(array, index, vector), generate


@intrinsic
def store_rgb(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """As `store`, but only the first three lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _pointer(context, builder, array, arguments[0], index, arguments[1])
        values = _shuffle(builder, _narrowed(builder, arguments[2], array.dtype), [0, 1, 2])
        builder.store(values, builder.bitcast(pointer, values.type.as_pointer()), align=1)

    return types.void(array, index, vector), generate


@intrinsic
def vector(typing: Any, numbers: Any) -> Any:
    """A vector from a tuple of numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = _constant(_FLOAT, 0, len(numbers))
        for place, number in enumerate(cgutils.unpack_tuple(builder, arguments[0])):
            scalar = context.cast(builder, number, numbers[place], types.float32)
            result = builder.insert_element(result, scalar, _INT32(place))
        return result

    return Vector(len(numbers))(numbers), generate


@intrinsic
def joined(typing: Any, lower: Any, upper: Any) -> Any:
    """One vector from two of equal length."""
    count = 2 * lower.lanes

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.shuffle_vector(*arguments, ir.VectorType(_INT32, count)(list(range(count))))

    return Vector(count)(lower, upper), generate


@intrinsic
def copy(typing: Any, target: Any, to: Any, source: Any, start: Any, count: Any) -> Any:
    """Copy `count` values from `source[start]` on to `target[to]` on. The arrays have one dtype."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        written = _pointer(context, builder, target, arguments[0], to, arguments[1])
        read = _pointer(context, builder, source, arguments[2], start, arguments[3])
        cgutils.raw_memcpy(builder, written, read, arguments[4], source.dtype.bitwidth // 8)

    return types.void(target, to, source, start, types.intp), generate


@intrinsic
def maximum(typing: Any, first: Any, second: Any) -> Any:
    """The larger of two vectors, lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _select(builder, ">", *arguments)

    return first(first, second), generate


@intrinsic
def halves(typing: Any, vector: Any) -> Any:
    """The lower and the upper lanes, as two vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, _halves(builder, arguments[0]))

    return types.UniTuple(Vector(vector.lanes // 2), 2)(vector), generate


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes, whose number is a power of two."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _reduced(builder, arguments[0], builder.fadd)

    return types.float32(vector), generate


@intrinsic
def largest(typing: Any, vector: Any) -> Any:
    """The largest of the lanes, whose number is a power of two."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _reduced(builder, arguments[0], partial(_select, builder, ">"))

    return types.float32(vector), generate


def _define_arithmetic(function: Callable[[Any, Any], Any], instruction: str) -> None:
    """Make one of Python's operators work on two vectors, or on a vector and a scalar."""

    @type_callable(function)
    def result_type(typing: Any) -> Any:
        def of(first: Any, second: Any) -> Vector | None:
            return next((kind for kind in (first, second) if isinstance(kind, Vector)), None)

        return of

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    @lower_builtin(function, types.Number, Vector)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [
            _broadcast(context, builder, value, kind, signature.return_type.lanes)
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return getattr(builder, instruction)(*operands, flags=_FAST_MATH)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index_kind: Any, index: Any) -> Any:
    if kind.layout != "C":
        raise TypeError("a kernel takes only contiguous arrays")
    positions = [
        context.cast(builder, position, position_kind, types.intp)
        for position, position_kind in zip(
            cgutils.unpack_tuple(builder, index), index_kind, strict=True
        )
    ]
    opened = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, opened, positions)


def _narrowed(builder: Any, values: Any, dtype: Any) -> Any:
    """Floats as an array of `dtype` stores them."""
    count = values.type.count
    words = ir.VectorType(_INT32, count)
    stored = ir.VectorType(ir.IntType(dtype.bitwidth), count)
    if dtype == types.uint8:
        values = builder.fadd(values, _constant(_FLOAT, 0.5, count))
        values = _select(builder, ">", values, _constant(_FLOAT, 0, count))
        values = _select(builder, "<", values, _constant(_FLOAT, 255, count))
        return builder.trunc(builder.fptosi(values, words), stored)
    if dtype == types.uint16:
        bits = builder.add(builder.bitcast(values, words), _constant(_INT32, 0x8000, count))
        return builder.trunc(builder.lshr(bits, _constant(_INT32, 16, count)), stored)
    return values


def _constant(element: Any, value: float, lanes: int) -> Any:
    return ir.VectorType(element, lanes)([element(value)] * lanes)


def _select(builder: Any, comparison: str, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, first, second), first, second)


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(lanes))(lanes))


def _halves(builder: Any, vector: Any) -> list[Any]:
    lanes = list(range(vector.type.count))
    middle = len(lanes) // 2
    return [_shuffle(builder, vector, lanes[:middle]), _shuffle(builder, vector, lanes[middle:])]


def _reduced(builder: Any, values: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while values.type.count > 1:
        values = combine(*_halves(builder, values))
    return builder.extract_element(values, _INT32(0))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, lanes: int) -> Any:
    if isinstance(kind, Vector):
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(_constant(_FLOAT, 0, 1), scalar, _INT32(0))
    return _shuffle(builder, single, [0] * lanes)
