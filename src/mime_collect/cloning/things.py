"""A thing on the table as a row of numbers, and how it is found again in another scene."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from mime_collect.arrays import Floats, Indices, Mask

# A thing's columns, in metres and the base frame. It stands at the height BASE, in an upright box
# that is turned by a YAW of under 45 degrees.
X, Y, BASE, YAW, HALF_X, HALF_Y, HEIGHT = range(7)
CORNERS, HOLLOW = 7, 8  # 0 if it is round, up to 1; near 1 if only its rim stands up
MEAN_HEIGHT, TOP_X, TOP_Y = 9, 10, 11  # the last two: where in its box its highest part is
COLOUR = slice(12, 15)  # the shares of red, green and blue, which shading hardly changes
COLUMNS = 15
# A thing that a video showed has these further columns: how near anything came to it, for what
# share of the video, and when first.
GAP, DWELL, WHEN = range(COLUMNS, COLUMNS + 3)

_SAME_SIZE_M, _SAME_COLOUR = 0.008, 0.05  # about how much two sights of one thing differ at most
# Costs of taking one thing for another. From `_MISMATCH` in their looks, they are two things.
_MISMATCH, _MOST_STRAY = 16.0, 10.0
_SHIFT_M, _STRAY_M = 0.2, 0.04  # each costs 1: a move of all things together, and of one alone


class _Pairing(NamedTuple):
    cost: float
    shift: Floats  # x and y, common to all things
    rows: Indices  # of the things shown
    columns: Indices  # of the scene's


def in_frame_of(thing: Floats, points: Floats) -> Floats:
    """(..., 2): along the thing's own x and y, from its centre."""
    own = (points[..., X] - thing[X] + 1j * (points[..., Y] - thing[Y])) * np.exp(-1j * thing[YAW])
    return np.stack([own.real, own.imag], axis=-1)


def gaps_to(thing: Floats, points: Floats) -> Floats:
    """Metres to a thing's box from (..., 3) points, whose z is their height above the table."""
    beside = np.maximum(np.abs(in_frame_of(thing, points)) - thing[[HALF_X, HALF_Y]], 0)
    above = np.maximum(points[..., 2] - thing[HEIGHT], 0)
    return np.asarray(np.sqrt((beside**2).sum(axis=-1) + above**2))


def unlikeness(things: Floats, others: Floats) -> Floats:
    """(N, M): about 1 or less for one thing seen twice, however it is turned."""

    def looks(rows: Floats) -> Floats:
        sizes = np.column_stack([np.sort(rows[:, [HALF_X, HALF_Y]]), rows[:, HEIGHT]])
        return np.column_stack([sizes / _SAME_SIZE_M, rows[:, COLOUR] / _SAME_COLOUR])

    return np.asarray(((looks(things)[:, None] - looks(others)) ** 2).sum(axis=2))


def found_again(shown: Floats, things: Floats) -> tuple[Floats, Mask]:
    """Each thing that was `shown` as it stands among a scene's `things`, and whether it is there.

    It keeps the columns of its use. One that is not there is put where it would stand.
    """
    found, is_there = shown.copy(), np.zeros(len(shown), bool)
    if not len(things):
        return found, is_there
    moves = things[:, :2] - shown[:, None, :2]
    unlike = np.minimum(unlikeness(shown, things), _MISMATCH)

    def paired(shift: Floats) -> _Pairing:
        # Things that look alike are told apart by their places among the others.
        strays = np.minimum(((moves - shift) ** 2).sum(axis=2) / _STRAY_M**2, _MOST_STRAY)
        costs = np.where(unlike < _MISMATCH, unlike + strays, _MISMATCH + _MOST_STRAY)
        rows, columns = linear_sum_assignment(costs)
        cost = costs[rows, columns].sum() + shift @ shift / _SHIFT_M**2
        alike = unlike[rows, columns] < _MISMATCH
        return _Pairing(cost, shift, rows[alike], columns[alike])

    best = min(map(paired, moves.reshape(-1, 2)), key=lambda pairing: pairing.cost)
    if len(best.rows):
        found[:, :2] += best.shift
    found[best.rows, :COLUMNS], is_there[best.rows] = things[best.columns], True
    return found, is_there
