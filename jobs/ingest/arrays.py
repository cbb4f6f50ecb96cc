"""Arrow's arrays, looked at and tidied with as few copies as can be."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def one_array(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Arrow's own way copies a lone chunk too."""
    if isinstance(values, pa.Array):
        return values
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def bytes_of(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """All the texts' bytes, and where in them each starts and the last ends."""
    _, offsets, content = texts.buffers()
    starts = np.frombuffer(offsets or bytes(4), np.int32)[texts.offset :][: len(texts) + 1]
    return np.frombuffer(content or b"", np.uint8)[starts[0] : starts[-1]], starts - starts[0]


def spells_any(texts: pa.Array, words: Sequence[str]) -> pa.Array:
    """In any letter case. Keys seldom begin as such a word does, and then none need be looked up."""
    content, starts = bytes_of(texts)
    if len(texts) and np.diff(starts).min() > 0:
        initials = np.flatnonzero(np.bincount(content.take(starts[:-1]))).tolist()
        if max(initials) < 128 and {chr(each).lower() for each in initials}.isdisjoint(
            each[:1] for each in words
        ):
            return pa.repeat(False, len(texts))
    return pc.is_in(pc.utf8_lower(texts), pa.array(words))


def tidied(written: pa.Array) -> pa.Array:
    """With one spelling of spaces and accents, and no spaces at its ends."""
    content, _ = bytes_of(written)
    if content.max(initial=0) > 127:
        written = for_each_distinct(
            written, lambda text: unicodedata.normalize("NFC", text).replace("\u00a0", " "), pa.string()
        )
    elif content.min(initial=127) > ord(" "):
        return written
    return pc.ascii_trim(written, " \t")


def for_each_distinct(values: pa.Array, function: Callable[[Any], Any], kind: pa.DataType) -> pa.Array:
    """In Python, once for each distinct value."""
    distinct = values.dictionary_encode()
    return pa.array(map(function, distinct.dictionary.to_pylist()), kind).take(distinct.indices)
