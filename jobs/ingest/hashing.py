"""Spark SQL's `xxhash64`, on Arrow. Stored versions drew their holdouts and fingerprints by it.

Each column's hash seeds the next one's, row by row, and no library does that for whole arrays.
"""

import numpy as np
import pyarrow as pa

_P1, _P2, _P3, _P4, _P5 = np.array(
    [0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x85EBCA77C2B2AE63, 0x27D4EB2F165667C5],
    np.uint64,
)
_SEED = np.array([42], np.uint64)


def xxhash64(*columns: pa.ChunkedArray, seed: np.ndarray = _SEED) -> np.ndarray:
    """Of text, doubles, dates, booleans and 32-bit integers. A null leaves the hash as it was."""
    hashes = np.broadcast_to(seed, len(columns[0])).copy()
    for column in columns:
        values = column.drop_null().combine_chunks()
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
            hashes[rows] = _of_bytes(plain.view(np.uint8).reshape(len(values), -1), hashes[rows])
    return hashes


def draw(keys: pa.ChunkedArray, salt: str) -> np.ndarray:
    """A number in [0, 1) that depends only on the key and the salt, however the rows are partitioned."""
    return (xxhash64(keys, seed=xxhash64(pa.chunked_array([[salt]]))) >> 11) / float(1 << 53)


def _of_texts(texts: pa.StringArray, seeds: np.ndarray) -> np.ndarray:
    _, offsets, content = texts.buffers()
    starts = np.frombuffer(offsets, np.int32)[texts.offset :][: len(texts) + 1]
    characters, lengths = np.frombuffer(content, np.uint8), np.diff(starts)
    hashes = np.empty_like(seeds)
    for length in np.flatnonzero(np.bincount(lengths)):
        rows = np.flatnonzero(lengths == length)
        windows = np.lib.stride_tricks.sliding_window_view(characters, int(length))
        hashes[rows] = _of_bytes(windows[starts[rows]], seeds[rows])
    return hashes


def _rotated(values: np.ndarray, bits: int) -> np.ndarray:
    return (values << bits) | (values >> (64 - bits))


def _round(state: np.ndarray | int, words: np.ndarray) -> np.ndarray:
    return _rotated(state + words * _P2, 31) * _P1


def _of_bytes(rows: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """XXH64 of each row."""

    def word(start: int, size: int) -> np.ndarray:
        return np.ascontiguousarray(rows[:, start : start + size]).view(f"<u{size}")[:, 0].astype(np.uint64)

    length = rows.shape[1]
    state = seeds + _P5
    if length >= 32:
        lanes = [seeds + _P1 + _P2, seeds + _P2, seeds, seeds - _P1]
        for start in range(0, length // 32 * 32, 8):
            lanes[start // 8 % 4] = _round(lanes[start // 8 % 4], word(start, 8))
        state = sum(map(_rotated, lanes, (1, 7, 12, 18)), np.zeros_like(seeds))
        for lane in lanes:
            state = (state ^ _round(0, lane)) * _P1 + _P4
    state = state + np.uint64(length)
    for start in range(length // 32 * 32, length // 8 * 8, 8):
        state = _rotated(state ^ _round(0, word(start, 8)), 27) * _P1 + _P4
    if length % 8 >= 4:
        state = _rotated(state ^ word(length // 8 * 8, 4) * _P1, 23) * _P2 + _P3
    for start in range(length // 4 * 4, length):
        state = _rotated(state ^ word(start, 1) * _P5, 11) * _P1
    state = (state ^ state >> 33) * _P2
    state = (state ^ state >> 29) * _P3
    return state ^ state >> 32
