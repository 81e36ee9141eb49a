"""Vector operations that numba lacks, in LLVM's portable form.

LLVM fits them to the processor at hand: a `Bits` is one AVX-512 register, two of AVX2 or four
of NEON. Arrays are addressed by flat position, with no check of bounds.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WORDS = 8
BLOCK = 64 * WORDS
LANES = 4

_I1, _I32, _I64, _F64 = ir.IntType(1), ir.IntType(32), ir.IntType(64), ir.DoubleType()
_BITS, _SUMS = ir.VectorType(_I64, WORDS), ir.VectorType(_F64, 64)

# One bit for each row of a block. It supports &, |, ^ and ~.
Bits = Any


class _Vector(types.Type):  # type: ignore[misc]
    """A value that lives in vector registers."""


_bits, _sums = _Vector("seatrial.bits"), _Vector("seatrial.sums")
register_model(_Vector)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _BITS if kind == _bits else _SUMS)
)


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of ``emit(builder, *values)``, in which arrays are pointers."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            def lowered(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Integer):
                    return context.cast(builder, value, kind, types.int64)
                return value

            values = cgutils.unpack_tuple(builder, packed[0])
            emitted = emit(builder, *map(lowered, signature.args[0], values))
            return context.get_dummy_value() if result == types.none else emitted

        def declare(typing_context: Any, *kinds: Any) -> Any:
            return result(types.StarArgTuple.from_types(kinds)), generate

        declare.__name__ = declare.__qualname__ = emit.__name__
        return intrinsic(declare)

    return define


def _pointer(builder: Any, array: Any, position: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(array, [position]), vector.as_pointer())


def _load(builder: Any, array: Any, position: Any, vector: Any) -> Any:
    return builder.load(_pointer(builder, array, position, vector), typ=vector, align=4)


def _store(builder: Any, array: Any, position: Any, value: Any) -> None:
    builder.store(value, _pointer(builder, array, position, value.type), align=4)


def _splat(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, count)(None))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@_instruction(_bits)
def load(builder: Any, words: Any, row: Any) -> Any:
    """Read one row of an array of shape (n, WORDS)."""
    return _load(builder, words, builder.mul(row, _I64(WORDS)), _BITS)


@_instruction(types.none)
def store(builder: Any, words: Any, row: Any, bits: Any) -> None:
    _store(builder, words, builder.mul(row, _I64(WORDS)), bits)


@_instruction(_bits)
def no_bits(builder: Any) -> Any:
    return _BITS(None)


@_instruction(types.int64)
def word(builder: Any, bits: Any, position: Any) -> Any:
    return builder.extract_element(bits, position)


@_instruction(_bits)
def with_word(builder: Any, bits: Any, position: Any, value: Any) -> Any:
    # A blend stays in registers, where inserting at a variable position goes through memory.
    here = builder.icmp_signed("==", _BITS(list(range(WORDS))), _splat(builder, position, WORDS))
    return builder.select(here, _splat(builder, value, WORDS), bits)


@_instruction(types.int64)
def at_most(builder: Any, array: Any, at: Any, limit: Any, nan_counts: Any) -> Any:
    """Return a bit for each of 64 numbers that is at most the limit, or NaN if that counts."""
    numbers, limits = _load(builder, array, at, _SUMS), _splat(builder, limit, 64)
    without = builder.bitcast(builder.fcmp_ordered("<=", numbers, limits), _I64)
    with_nan = builder.bitcast(builder.fcmp_unordered("<=", numbers, limits), _I64)
    return builder.select(nan_counts, with_nan, without)


@_instruction(types.int64)
def busy_words(builder: Any, bits: Any) -> Any:
    """Return a bit for each word that is not zero."""
    flags = builder.bitcast(builder.icmp_unsigned("!=", bits, _BITS(None)), ir.IntType(WORDS))
    return builder.zext(flags, _I64)


@_instruction(_bits)
def tally(builder: Any, counts: Any, bits: Any) -> Any:
    """Add the number of set bits in each word to a count for that word."""
    return builder.add(counts, _call(builder, f"llvm.ctpop.v{WORDS}i64", _BITS, bits))


@_instruction(types.int64)
def total(builder: Any, counts: Any) -> Any:
    return _call(builder, f"llvm.vector.reduce.add.v{WORDS}i64", _I64, counts)


@_instruction(types.int64)
def count_bits(builder: Any, value: Any) -> Any:
    return builder.ctpop(value)


@_instruction(types.int64)
def lowest_bit(builder: Any, value: Any) -> Any:
    return builder.cttz(value, _I1(0))


@_instruction(types.float64)
def power_of_two(builder: Any, exponent: Any) -> Any:
    """Return 2 to a whole, floating-point exponent between -1022 and 1023."""
    biased = builder.add(builder.fptosi(exponent, _I32), _I32(1023))
    return builder.bitcast(builder.shl(builder.zext(biased, _I64), _I64(52)), _F64)


@_instruction(types.none)
def add_by_range(
    builder: Any, out: Any, states: Any, at: Any, lo: Any, hi: Any, inside: Any, outside: Any
) -> None:
    """Add one of two values to `LANES` sums, by whether each one's state is in [lo, hi)."""
    low = _splat(builder, builder.trunc(lo, _I32), LANES)
    span = _splat(builder, builder.trunc(builder.sub(hi, lo), _I32), LANES)
    above = builder.sub(_load(builder, states, at, low.type), low)
    choices = _splat(builder, inside, LANES), _splat(builder, outside, LANES)
    added = builder.select(builder.icmp_unsigned("<", above, span), *choices)
    _store(builder, out, at, builder.fadd(_load(builder, out, at, added.type), added))


@_instruction(_sums)
def load_sums(builder: Any, array: Any, at: Any) -> Any:
    """Read 64 running sums."""
    return _load(builder, array, at, _SUMS)


@_instruction(_sums)
def add_where(builder: Any, sums: Any, mask: Any, value: Any) -> Any:
    """Add a value to those of 64 sums whose bit is set."""
    chosen = builder.bitcast(mask, ir.VectorType(_I1, 64))
    return builder.select(chosen, builder.fadd(sums, _splat(builder, value, 64)), sums)


@_instruction(types.none)
def store_sums(builder: Any, array: Any, at: Any, sums: Any) -> None:
    _store(builder, array, at, sums)


def _define(symbol: Any, emit: Callable[..., Any], *operands: Any) -> None:
    """Give `Bits` an operator."""
    type_callable(symbol)(lambda context: _TYPERS[len(operands)])
    lower_builtin(symbol, *operands)(
        lambda context, builder, signature, values: emit(builder, *values)
    )


_TYPERS: dict[int, Callable[..., Any]] = {
    1: lambda a: _bits if a == _bits else None,
    2: lambda a, b: _bits if a == b == _bits else None,
}
_define(operator.and_, ir.IRBuilder.and_, _bits, _bits)
_define(operator.or_, ir.IRBuilder.or_, _bits, _bits)
_define(operator.xor, ir.IRBuilder.xor, _bits, _bits)
_define(operator.invert, ir.IRBuilder.not_, _bits)
