"""Table look-ups for many rows in one vector instruction, which Numba does not find by itself."""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Rows handled together. Every scratch row has this length, and all of them fit the processor's cache.
BLOCK = 512
# Entries in one page of a table: as many float32 as the widest vector register holds.
PAGE = 16
# A whole number on a page has this many bytes, each in a row of its own.
PLANES = 3
# The bytes of this many pages can be summed in 16 bits.
MOST_PAGES = 256
_BYTE, _SHORT, _WORD = map(ir.IntType, (8, 16, 32))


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
        float_vector, word_vector = ir.VectorType(ir.FloatType(), lanes), ir.VectorType(_WORD, lanes)

        def row_start(position: int, length: int, vector: ir.VectorType) -> ir.Value:
            array = context.make_array(signature.args[position])(context, builder, arguments[position])
            offset = builder.mul(arguments[position + 1], cgutils.intp_t(length))
            return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())

        repeated = partial(_all, word_vector)
        sums = row_start(0, BLOCK, float_vector)
        indices = row_start(2, BLOCK, ir.VectorType(_BYTE, lanes))
        page = row_start(4, PAGE, float_vector)
        parts = [builder.load(builder.gep(page, [_WORD(part)]), align=4) for part in range(PAGE // lanes)]
        first = builder.insert_element(repeated(0), builder.zext(arguments[6], _WORD), _WORD(0))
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


def _add_whole_pages(
    _: Any, sums: Any, indices: Any, rows: Any, firsts: Any, pages: Any, start: Any, stop: Any, deep: Any
) -> Any:
    """For each page from `start` to `stop`, add to `sums` its whole number at each byte of `indices[rows[page]]`.

    Where `deep`, a page begins at index `firsts[page]`, and others add nothing. Bytes are looked up 32 at a time,
    and floats only 8, which is why contributions are summed in fixed point.
    """
    octets = types.uint8[:, ::1]
    arrays = types.uint32[::1], octets, types.intp[::1], types.uint8[::1], octets
    signature = types.void(*arrays, types.intp, types.intp, types.boolean)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = 2 * PAGE if "+avx2" in context.codegen().magic_tuple()[2].split(",") else PAGE
        sums, indices, rows, firsts, pages = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(arrays, arguments, strict=False)
        )
        start, stop, deep = arguments[len(arrays) :]
        pairs, size = ir.VectorType(_SHORT, lanes // 2), cgutils.intp_t
        # Each plane's bytes summed as pairs, and its odd bytes alone. The even ones follow from the two.
        totals = [[cgutils.alloca_once(builder, pairs) for _ in range(2)] for _ in range(PLANES)]

        def vector_at(data: ir.Value, offset: ir.Value, kind: ir.IntType, count: int) -> ir.Value:
            return builder.bitcast(builder.gep(data, [offset]), ir.VectorType(kind, count).as_pointer())

        def add_pages(offset: ir.Value, masked: bool) -> None:
            with cgutils.for_range_slice(builder, start, stop, size(1)) as (page, _):
                row = builder.mul(builder.load(builder.gep(rows, [page])), size(BLOCK))
                index = builder.load(vector_at(indices, builder.add(row, offset), _BYTE, lanes), align=1)
                if masked:
                    first = builder.load(vector_at(firsts, page, _BYTE, 1))
                    index = builder.xor(index, _picked(builder, first, first, [0] * lanes))
                    off_page = builder.icmp_signed(">", index, _all(index.type, PAGE - 1))
                    index = builder.or_(index, builder.sext(off_page, index.type))
                for plane, (both, odd) in enumerate(totals):
                    at = builder.add(builder.mul(page, size(PLANES * PAGE)), size(plane * PAGE))
                    table = builder.load(vector_at(pages, at, _BYTE, PAGE), align=1)
                    found = builder.bitcast(_shuffle_bytes(builder, table, index), pairs)
                    builder.store(builder.add(builder.load(both), found), both)
                    builder.store(builder.add(builder.load(odd), builder.lshr(found, _all(pairs, 8))), odd)

        with cgutils.for_range_slice(builder, size(0), size(BLOCK), size(lanes)) as (offset, _):
            for total in (each for plane in totals for each in plane):
                builder.store(_all(pairs, 0), total)
            with builder.if_else(deep) as branches:
                for branch, masked in zip(branches, (True, False), strict=True):
                    with branch:
                        add_pages(offset, masked)
            target = vector_at(sums, offset, _WORD, lanes)
            words = builder.load(target, align=4)
            for plane, (both, odd) in enumerate(map(builder.load, each) for each in totals):
                even = builder.sub(both, builder.shl(odd, _all(pairs, 8)))
                by_row = _picked(builder, even, odd, [at // 2 + at % 2 * pairs.count for at in range(lanes)])
                words = builder.add(
                    words, builder.shl(builder.zext(by_row, words.type), _all(words.type, 8 * plane))
                )
            builder.store(words, target, align=4)

    return signature, generate


add_whole_pages: Callable[..., None] = intrinsic(_add_whole_pages)


def _shuffle_bytes(builder: ir.IRBuilder, table: ir.Value, indices: ir.Value) -> ir.Value:
    """The table's byte at each index, or 0 at a negative one."""
    kind = indices.type
    if kind.count == PAGE:
        found = _permute(builder, table, builder.and_(indices, _all(kind, PAGE - 1)))
        return builder.select(builder.icmp_signed("<", indices, _all(kind, 0)), _all(kind, 0), found)
    shuffle = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind, kind]), "llvm.x86.avx2.pshuf.b"
    )
    return builder.call(shuffle, [_picked(builder, table, table, [*range(PAGE)] * 2), indices])


def _all(kind: ir.VectorType, number: int) -> ir.Constant:
    return ir.Constant(kind, [number] * kind.count)


def _picked(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, lanes: list[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_WORD, len(lanes)), lanes))


def _permute(builder: ir.IRBuilder, table: ir.Value, indices: ir.Value) -> ir.Value:
    entries = ir.Constant(table.type, None)
    for lane in map(_WORD, range(table.type.count)):
        entry = builder.extract_element(table, builder.extract_element(indices, lane))
        entries = builder.insert_element(entries, entry, lane)
    return entries
