"""The loops of `depth_coding`. They check no bounds, so only that module calls them.

A frame takes one call, since a thread that comes back to Python must queue behind the others.
`ranks` is (BANDS, rows + 1, width + 3): the picture cut into bands, each with a border of zeros
above it, one column of them to its left and two to its right. The casts keep Numba from widening
numbers to 64 bits and from testing indices for a sign, which would double the time.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import int16, int32, int64, uint8, uint16, uint32, uint64

from mime_collect.arrays import Image
from mime_collect.runtime.compiling import compiled_exactly

VALUES = 65536
BANDS = 4  # coded in turns, so that a processor need not wait for one pixel to begin the next
CONTEXTS = 375
SYMBOLS = 8  # the folded errors 0 to 4, then these three
_HOLE, _AS_AHEAD, _SPELLED = 5, 6, 7
_SMALL_ERRORS = np.array([0, -1, 1, -2, 2], int32)  # of the first five symbols
_SLOT_BITS = 12
_SLOTS = 1 << _SLOT_BITS
_HEAVIEST = 254
FIRST_STATE = 1 << 16


@compiled_exactly
def encode(depth: Image) -> tuple[Image, Image, Image, Image, Image]:
    """The map of values present, the weights, the spelled errors, the states and the words."""
    ranks, present = _ranked(depth)
    band_pixels = (ranks.shape[1] - 1) * depth.shape[1]
    # One block, which the allocator keeps for the next frame. Several would go back to the kernel.
    block = np.empty((4, BANDS * band_pixels), uint16)
    tokens, errors = block[0].reshape(BANDS, -1), block[1].reshape(BANDS, -1)
    _describe(ranks, tokens, errors)
    weights = _weights(tokens)
    states = np.full(BANDS, FIRST_STATE, uint32)
    words, spelled = _write_words(tokens, errors, weights, states, block[2], block[3])
    return present, weights, spelled, states, words


@compiled_exactly
def decode(
    levels: Image, weights: Image, spelled: Image, states: Image, words: Image, depth: Image
) -> None:
    """Fill `depth`. `levels` has an entry for every possible rank.

    `words` and `spelled` end in a spare entry, at which damaged data stops.
    """
    height, width = depth.shape
    band_height = (height + BANDS - 1) // BANDS
    starts, widths = _slots(weights)
    symbols = _symbols_of_slots(starts, widths)
    # Two rows of ranks, with the bands interleaved so that one index reaches all four.
    upper, row = np.zeros((width + 3) * BANDS, uint16), np.zeros((width + 3) * BANDS, uint16)
    contexts, step = np.empty(width * BANDS, uint16), uint64(BANDS)
    word_at, last_word = uint64(0), uint64(len(words) - 1)
    spelled_at, last_spelled = uint64(0), uint64(len(spelled) - 1)
    for y in range(band_height):
        behind, above, ahead, beyond = upper, upper[BANDS:], upper[2 * BANDS :], upper[3 * BANDS :]
        for i in range(len(contexts)):  # by itself, this loop becomes vector instructions
            contexts[i] = _context_above(behind[i], above[i], ahead[i], beyond[i])
        for x in range(width):
            for band in range(BANDS):
                at, state = uint64(x * BANDS + band), uint64(states[band])
                guess, context = _foresee(row[at], behind[at], above[at], contexts[at])
                slot = state % uint64(_SLOTS)
                symbol = symbols[context * uint64(_SLOTS) + slot]
                token = context * uint64(SYMBOLS) + symbol
                state = widths[token] * (state >> uint64(_SLOT_BITS)) + slot - starts[token]
                if state < FIRST_STATE:
                    state = state << uint64(16) | words[word_at]
                    word_at = min(word_at + uint64(1), last_word)
                states[band] = state
                if symbol < _HOLE:
                    row[at + step] = guess + _SMALL_ERRORS[symbol]
                elif symbol == _SPELLED:
                    row[at + step] = guess + _unfolded(spelled[spelled_at])
                    spelled_at = min(spelled_at + uint64(1), last_spelled)
                else:
                    row[at + step] = 0 if symbol == _HOLE else ahead[at]
        for band, out in enumerate(range(y, height, band_height)):
            _look_up(levels, row[BANDS + band : -2 * BANDS : BANDS], depth[out])
        upper, row = row, upper


@compiled_exactly
def _symbols_of_slots(starts: Image, widths: Image) -> Image:
    symbols = np.zeros(CONTEXTS * _SLOTS, uint8)
    for token in range(len(starts)):
        first = token // SYMBOLS * _SLOTS + starts[token]
        symbols[first : first + widths[token]] = token % SYMBOLS
    return symbols


@compiled_exactly
def _look_up(table: Image, keys: Image, found: Image) -> None:
    for index in range(len(keys)):
        found[index] = table[keys[index]]


@compiled_exactly
def _ranked(depth: Image) -> tuple[Image, Image]:
    """Sensors give few distinct values, unevenly spaced. Their ranks are smooth."""
    rank_of = np.zeros(VALUES, uint16)
    rank_of[0] = 1  # so that rank 0 is always a hole
    values = depth.reshape(-1)
    for index in range(len(values)):
        rank_of[values[index]] = 1
    present, rank = np.zeros(VALUES // 8, uint8), 0
    for value in range(VALUES):
        if rank_of[value]:
            present[value // 8] |= 128 >> value % 8
            rank_of[value] = rank
            rank += 1
    height, width = depth.shape
    band_height = (height + BANDS - 1) // BANDS
    ranks = np.zeros((BANDS, band_height + 1, width + 3), uint16)
    for y in range(height):
        _look_up(rank_of, depth[y], ranks[y // band_height, y % band_height + 1, 1:-2])
    return ranks, present


@compiled_exactly
def _step(first: Any, second: Any, most: int) -> Any:
    return min(max(int32(int32(first) - int32(second)), int32(-most)), int32(most))


@compiled_exactly
def _context_above(behind: Any, above: Any, ahead: Any, beyond: Any) -> Any:
    """What four pixels of the row above add to a pixel's context."""
    steps = 15 * _step(behind, above, 2) + 3 * _step(above, ahead, 2) + _step(ahead, beyond, 1)
    return steps + CONTEXTS // 2


@compiled_exactly
def _foresee(left: Any, behind: Any, above: Any, context_above: Any) -> tuple[Any, Any]:
    """A pixel's likely rank and its context."""
    left, above = int32(left), int32(above)
    guess = min(max(int32(left + above - int32(behind)), min(left, above)), max(left, above))
    return guess, uint32(context_above + 75 * _step(left, behind, 2))


@compiled_exactly
def _folded(error: Any) -> Any:
    """0, -1, 1, -2 ... as 0, 1, 2, 3 ..., in 16 bits that wrap around."""
    error = int16(error)
    return uint16((error << 1) ^ (error >> 15))


@compiled_exactly
def _unfolded(error: Any) -> Any:
    return (error >> 1) ^ -(error & 1)


@compiled_exactly
def _describe(ranks: Image, tokens: Image, errors: Image) -> None:
    """Give each pixel its token, which is its context and its symbol, and its folded error."""
    width = ranks.shape[2] - 3
    for band in range(BANDS):
        for y in range(ranks.shape[1] - 1):
            upper, row = ranks[band, y], ranks[band, y + 1]
            token_row, error_row = tokens[band, y * width :], errors[band, y * width :]
            for x in range(width):
                rank, ahead = row[x + 1], upper[x + 2]
                context_above = _context_above(upper[x], upper[x + 1], ahead, upper[x + 3])
                guess, context = _foresee(row[x], upper[x], upper[x + 1], context_above)
                error = _folded(rank - guess)
                unusual = _HOLE if rank == 0 else _AS_AHEAD if rank == ahead else _SPELLED
                token_row[x] = context * SYMBOLS + (error if error < _HOLE else unusual)
                error_row[x] = error


@compiled_exactly
def _weights(tokens: Image) -> Image:
    """How common each symbol is in each context, as a byte: the root of its count is enough."""
    by_band = np.zeros((BANDS, CONTEXTS * SYMBOLS), uint32)
    for index in range(tokens.shape[1]):
        for band in range(BANDS):
            by_band[band, tokens[band, index]] += 1
    weights, roots = np.empty((SYMBOLS, CONTEXTS), uint8), np.empty(SYMBOLS)
    for context in range(CONTEXTS):
        for symbol in range(SYMBOLS):
            roots[symbol] = np.sqrt(by_band[:, context * SYMBOLS + symbol].sum()) / 2
        scale = _HEAVIEST / max(max(roots), _HEAVIEST)
        for symbol in range(SYMBOLS):
            weights[symbol, context] = np.ceil(roots[symbol] * scale)
    return weights


@compiled_exactly
def _slots(weights: Image) -> tuple[Image, Image]:
    """Each token's first slot among those of its context, and its number of them."""
    starts, widths = np.zeros(CONTEXTS * SYMBOLS, uint32), np.zeros(CONTEXTS * SYMBOLS, uint32)
    shared = _SLOTS - SYMBOLS  # the rest give one to each symbol that occurs
    for context in range(CONTEXTS):
        total, start = int64(0), 0
        for weight in weights[:, context]:
            total += int64(weight) ** 2
        for symbol, weight in enumerate(weights[:, context]):
            token = context * SYMBOLS + symbol
            starts[token] = start
            widths[token] = int64(weight) ** 2 * shared // total + 1 if weight else 0
            start += widths[token]
    return starts, widths


@compiled_exactly
def _write_words(
    tokens: Image,
    errors: Image,
    weights: Image,
    states: Image,
    words: Image,
    spelled: Image,
) -> tuple[Image, Image]:
    """rANS, from the last pixel to the first. Returns the parts of `words` and `spelled` in use."""
    starts, widths = _slots(weights)
    word_count, spelled_count = uint64(0), uint64(0)
    for index in range(tokens.shape[1] - 1, -1, -1):
        for band in range(BANDS - 1, -1, -1):
            token, state = tokens[band, uint64(index)], states[band]
            width = widths[token]
            # Written always and kept sometimes, since a branch here would be mispredicted.
            is_full = uint64(state >> (32 - _SLOT_BITS) >= width)
            words[word_count] = state
            word_count += is_full
            state = uint32(state >> (is_full * uint64(16)))
            quotient = uint32(state // width)
            states[band] = state + quotient * (_SLOTS - width) + starts[token]
            spelled[spelled_count] = errors[band, uint64(index)]
            spelled_count += uint64(token % SYMBOLS == _SPELLED)
    return words[:word_count][::-1], spelled[:spelled_count][::-1]
