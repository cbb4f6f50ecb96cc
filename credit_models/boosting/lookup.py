"""A table look-up for many rows in one vector instruction, which Numba does not find by itself."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Rows handled together. Every scratch row has this length, and all of them fit the processor's cache.
BLOCK = 512
# Entries in one page of a table: as many float32 as the widest vector register holds.
PAGE = 16


def _add_page(
    _: Any, sums: Any, total: Any, indices: Any, row: Any, pages: Any, page: Any, first: Any
) -> Any:
    """Add `pages[page, i - first]` to `sums[total]` wherever the byte `i` of `indices[row]` is on the page.

    The IR is portable. LLVM turns it into a register permute under AVX2 and AVX-512, and into plain loads
    elsewhere.
    """
    floats, octets = types.float32[:, ::1], types.uint8[:, ::1]
    signature = types.void(floats, types.intp, octets, types.intp, floats, types.intp, types.uint8)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = PAGE if "+avx512f" in context.codegen().magic_tuple()[2] else PAGE // 2
        word = ir.IntType(32)
        float_vector, word_vector = ir.VectorType(ir.FloatType(), lanes), ir.VectorType(word, lanes)

        def row_start(position: int, length: int, vector: ir.VectorType) -> ir.Value:
            array = context.make_array(signature.args[position])(context, builder, arguments[position])
            offset = builder.mul(arguments[position + 1], cgutils.intp_t(length))
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        def repeated(number: int) -> ir.Constant:
            return ir.Constant(word_vector, [number] * lanes)

        sums = row_start(0, BLOCK, float_vector)
        indices = row_start(2, BLOCK, ir.VectorType(ir.IntType(8), lanes))
        page = row_start(4, PAGE, float_vector)
        parts = [builder.load(builder.gep(page, [word(part)]), align=4) for part in range(PAGE // lanes)]
        first = builder.insert_element(repeated(0), builder.zext(arguments[6], word), word(0))
        first = builder.shuffle_vector(first, first, repeated(0))

        with cgutils.for_range(builder, cgutils.intp_t(BLOCK // lanes)) as loop:
            index = builder.zext(builder.load(builder.gep(indices, [loop.index]), align=1), word_vector)
            part_start = builder.sub(builder.and_(index, repeated(-lanes)), first)
            found = ir.Constant(float_vector, None)
            for number, part in enumerate(parts):
                on_part = builder.icmp_unsigned("==", part_start, repeated(number * lanes))
                entries = _permute(builder, part, builder.and_(index, repeated(lanes - 1)))
                found = builder.select(on_part, entries, found)
            target = builder.gep(sums, [loop.index])
            builder.store(builder.fadd(builder.load(target, align=4), found), target, align=4)

    return signature, generate


add_page: Callable[..., None] = intrinsic(_add_page)


def _permute(builder: ir.IRBuilder, table: ir.Value, indices: ir.Value) -> ir.Value:
    entries = ir.Constant(table.type, None)
    for lane in map(ir.IntType(32), range(table.type.count)):
        entry = builder.extract_element(table, builder.extract_element(indices, lane))
        entries = builder.insert_element(entries, entry, lane)
    return entries
