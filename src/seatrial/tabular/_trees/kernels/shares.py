"""One leaf's Shapley values, for each pattern of the features on its path that a row fails.

A feature's place on the path is its slot. A pattern has one bit for each slot, in 32-bit words.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from seatrial._arrays import Floats
from seatrial.tabular._core.compiling import helper
from seatrial.tabular._trees.kernels.rows import Words
from seatrial.tabular._trees.kernels.vectors import lowest_bit

Masks = NDArray[np.uint32]


class Quadrature(NamedTuple):
    """Room for `by_cover`. Row q of the first two is Gauss's rule of q points on [0, 1]."""

    points: Floats
    weights: Floats
    product: Floats

    @classmethod
    def room(cls, n_slots: int, n_patterns: int) -> Quadrature:
        most = (n_slots + 1) // 2
        points, weights = np.zeros((2, most + 1, most))
        for q in range(1, most + 1):
            points[q, :q], weights[q, :q] = _gauss(q)
        return cls(points, weights, np.empty(n_patterns))


@functools.cache
def _gauss(n_points: int) -> tuple[Floats, Floats]:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2


@helper
def by_cover(
    patterns: Masks, n_patterns: int, cover: Floats, value: float, room: Quadrature, out: Floats
) -> float:
    """Fill ``out[slot, pattern]``, where an absent feature passes with the chance `cover`.

    The value of slot s is ``passes[s] - cover[s]``, times the integral over t in [0, 1] of the
    product of the other slots' ``t * passes + (1 - t) * cover``. Gauss's rule is exact for that.
    The leaf's part of the mean is returned.
    """
    n_slots = len(cover)
    n_points = (n_slots + 1) // 2
    product = room.product
    for slot in range(n_slots):
        for i in range(n_patterns):
            out[slot, i] = 0.0
    for q in range(n_points):
        t, start = room.points[n_points, q], value * room.weights[n_points, q]
        for i in range(n_patterns):
            product[i] = start
        for slot in range(n_slots):
            words, bit = patterns[slot >> 5], np.uint32(1 << (slot & 31))
            failed = (1 - t) * cover[slot]
            passed = failed + t
            for i in range(n_patterns):
                product[i] *= failed if words[i] & bit else passed
        for slot in range(n_slots):
            words, bit, own = patterns[slot >> 5], np.uint32(1 << (slot & 31)), out[slot]
            failed, passed = -1 / (1 - t), (1 - cover[slot]) / ((1 - t) * cover[slot] + t)
            for i in range(n_patterns):
                own[i] += product[i] * (failed if words[i] & bit else passed)
    for slot in range(n_slots):
        value *= cover[slot]
    return value


class Background(NamedTuple):
    """Room for `by_background`.

    Attributes
    ----------
    credit : ndarray of shape (n_slots + 1, n_slots + 1)
        ``credit[a, b]`` is the Shapley value of each of a players who must all be in a coalition
        while b others stay out.
    share, n_failed : ndarray of shape (n_background,)
        The weight of the background rows that have each pattern, and its number of bits.
    fails : ndarray of shape (n_background, n_slots + 3)
        The patterns, as 0 and 1.
    passes : ndarray of shape (n_slots + 1, n_words)
        The patterns that pass each slot, as bits. The row after the last slot has them all.
    slots, partners, gains : ndarray
        For one row's pattern: the slots that it fails, the background patterns that pass those,
        and what each of these gives to the slots that it fails itself.
    """

    credit: Floats
    share: Floats
    n_failed: Masks
    fails: Floats
    passes: Words
    slots: Masks
    partners: Masks
    gains: Floats

    @classmethod
    def room(cls, n_slots: int, n_background: int) -> Background:
        sizes = np.arange(n_slots + 1)
        credit = np.zeros((n_slots + 1, n_slots + 1))
        credit[1:] = special.beta(sizes[1:, None], sizes + 1)
        return cls(
            credit=credit,
            share=np.empty(n_background),
            n_failed=np.empty(n_background, np.uint32),
            fails=np.zeros((n_background, n_slots + 3)),
            passes=np.empty((n_slots + 1, -(-n_background // 64)), np.int64),
            slots=np.empty(n_slots + 1, np.uint32),
            partners=np.empty(n_background, np.uint32),
            gains=np.empty(n_background),
        )


@helper
def by_background(
    patterns: Masks, n_patterns: int, end: int, n_slots: int, room: Background, out: Floats
) -> float:
    """Fill ``out[slot, pattern]``, against the background's patterns, which follow up to `end`.

    A hybrid of two rows reaches the leaf if it takes each feature from a row that passes it.
    `room.share` is already multiplied by the leaf's value, and its part that reaches the leaf
    unaided is returned. `out` needs three spare rows.
    """
    credit, share, n_failed, fails, passes, slots, partners, gains = room
    n_words = (end - n_patterns + 63) >> 6
    for slot in range(n_slots + 1):
        for position in range(n_words):
            passes[slot, position] = 0
    reached = 0.0
    for j in range(end - n_patterns):
        size = np.int64(0)
        for slot in range(n_slots):
            failed = (np.int64(patterns[slot >> 5, n_patterns + j]) >> (slot & 31)) & 1
            fails[j, slot] = failed
            passes[slot, j >> 6] |= (1 - failed) << (j & 63)
            size += failed
        passes[n_slots, j >> 6] |= 1 << (j & 63)
        n_failed[j] = size
        reached += 0.0 if size else share[j]

    for i in range(n_patterns):
        size = np.int64(0)
        for slot in range(n_slots):
            slots[np.uintp(size)] = slot
            size += (np.int64(patterns[np.uintp(slot >> 5), i]) >> (slot & 31)) & 1
        own, n_partners, loss = np.uintp(size), 0, 0.0
        for position in range(n_words):
            bits = passes[n_slots, position]
            for k in range(size):
                bits &= passes[slots[k], position]
            while bits:
                partner = np.uint32(64 * position + lowest_bit(bits))
                bits &= bits - 1
                loss += share[partner] * credit[own, n_failed[partner]]
                gains[np.uintp(n_partners)] = share[partner] * credit[n_failed[partner], own]
                partners[np.uintp(n_partners)] = partner
                n_partners += 1
        # Four sums at a time stay in registers.
        for slot in range(0, n_slots, 4):
            a = b = c = d = 0.0
            for k in range(n_partners):
                gain, row = gains[k], fails[partners[k], np.uintp(slot) :]
                a, b = a + gain * row[0], b + gain * row[1]
                c, d = c + gain * row[2], d + gain * row[3]
            out[slot, i], out[slot + 1, i], out[slot + 2, i], out[slot + 3, i] = a, b, c, d
        for k in range(size):
            out[slots[k], i] = -loss
    return reached
