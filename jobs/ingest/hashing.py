"""Spark SQL's `xxhash64`, on Arrow. Stored versions drew their holdouts and fingerprints by it.

Each column's hash seeds the next one's, row by row, and no library does that for whole arrays.
"""

import numpy as np
import pyarrow as pa

from scorehouse.jobs.ingest.arrays import bytes_of, one_array

_P1, _P2, _P3, _P4, _P5 = np.array(
    [0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5],
    np.uint64,
)
_SEED = np.array([42], np.uint64)


def xxhash64(*columns: pa.ChunkedArray, seed: np.ndarray = _SEED) -> np.ndarray:
    """Of text, doubles, dates, booleans and 32-bit integers. A null leaves the hash as it was."""
    hashes = np.broadcast_to(seed, len(columns[0])).copy()
    for column in columns:
        values = one_array(column.drop_null())
        rows = np.flatnonzero(column.is_valid()) if column.null_count else slice(None)
        if not len(values):
            continue
        if pa.types.is_string(values.type):
            hashes[rows] = _of_texts(values, hashes[rows])
        else:
            # Adding zero turns -0.0 into 0.0.
            plain = (
                values.to_numpy() + 0.0 if values.type == pa.float64() else values.cast(pa.int32()).to_numpy()
            )
            size = plain.itemsize
            hashes[rows] = _of_bytes(plain.view(np.uint8), slice(0, None, size), size, hashes[rows])
    return hashes


def draw(keys: pa.ChunkedArray, salt: str) -> np.ndarray:
    """A number in [0, 1) that depends only on the key and the salt, however the rows are partitioned."""
    return (xxhash64(keys, seed=xxhash64(pa.chunked_array([[salt]]))) >> 11) / float(1 << 53)


def _of_texts(texts: pa.StringArray, seeds: np.ndarray) -> np.ndarray:
    characters, starts = bytes_of(texts)
    lengths = np.diff(starts)
    if (length := int(lengths.min())) == lengths.max() > 0:
        return _of_bytes(characters, slice(0, None, length), length, seeds)
    hashes = np.empty_like(seeds)
    for length in np.flatnonzero(np.bincount(lengths)).tolist():
        rows = np.flatnonzero(lengths == length)
        hashes[rows] = _of_bytes(characters, starts[rows], length, seeds[rows])
    return hashes


def _turned(values: np.ndarray, bits: int, factor: np.uint64 | int = 1) -> np.ndarray:
    """Rotated and multiplied, in place."""
    wrapped = values >> (64 - bits)
    values <<= bits
    values |= wrapped
    values *= factor
    return values


def _round(state: np.ndarray | int, words: np.ndarray) -> np.ndarray:
    return _turned(state + words * _P2, 31, _P1)


def _of_bytes(content: np.ndarray, starts: np.ndarray | slice, length: int, seeds: np.ndarray) -> np.ndarray:
    """XXH64 of the `length` bytes from each start."""

    def word(offset: int, size: int) -> np.ndarray:
        # The word at every byte, as a view.
        words = np.ndarray(len(content) - length + 1, f"<u{size}", content, offset, strides=(1,))
        return words[starts].astype(np.uint64)

    state = seeds + _P5
    if length >= 32:
        lanes = [seeds + _P1 + _P2, seeds + _P2, seeds, seeds - _P1]
        for offset in range(0, length // 32 * 32, 8):
            lanes[offset // 8 % 4] = _round(lanes[offset // 8 % 4], word(offset, 8))
        state = sum(map(_turned, map(np.copy, lanes), (1, 7, 12, 18)), np.zeros_like(seeds))
        for lane in lanes:
            state = (state ^ _round(0, lane)) * _P1 + _P4
    state += np.uint64(length)
    for offset in range(length // 32 * 32, length // 8 * 8, 8):
        state = _turned(state ^ _round(0, word(offset, 8)), 27, _P1) + _P4
    if length % 8 >= 4:
        state = _turned(state ^ word(length // 8 * 8, 4) * _P1, 23, _P2) + _P3
    for offset in range(length // 4 * 4, length):
        state = _turned(state ^ word(offset, 1) * _P5, 11, _P1)
    for bits, factor in ((33, _P2), (29, _P3)):
        state ^= state >> bits
        state *= factor
    return state ^ state >> 32
