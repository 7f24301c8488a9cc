"""Finds the order in which a video's packets are shown.

Timestamps usually give it. But AVI has only the times of decoding, and so has an AVI or a raw stream that was
copied into another container. Joining files or damage can make timestamps wrong too. So unusual ones are
compared with the numbers in the pictures' headers. Where those disagree and are themselves uneven, only the
decoder knows the order.

A group is the packets from one key frame to the next. They keep their numbers whatever happens within it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace import _core

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]

NO_NUMBER = np.iinfo(np.int32).min
# A group of this many packets may be too short for B-frames.
_SHORT_GROUP = 3


class Stream(NamedTuple):
    name: str
    ticks: Numbers
    keys: Numbers
    is_cut: Flags
    """Whether an edit list hides each packet's time."""
    reordered: int
    """How many frames may be decoded before a frame and shown after it."""
    has_timestamps: bool
    """Whether the container claims that its ticks are times of showing."""
    has_placeholders: bool
    """MPEG-4 may put two frames in one packet, and leave the next all but empty."""
    is_interlaced: bool
    """Each field may then have a packet of its own."""


class Order(NamedTuple):
    """The arrays have an entry for each packet."""

    ranks: Numbers
    ticks: Numbers
    shown: Flags
    is_doubtful: Flags
    is_by_timestamps: bool


def order_of(
    stream: Stream, numbers: Callable[[], Numbers], decode: Callable[[], tuple[list[int], list[int]]]
) -> Order:
    """`numbers` reads the headers. `decode` gives the packets as they are shown, and the refused ones."""
    ticks, ranks = stream.ticks, np.arange(len(stream.ticks))
    groups = np.searchsorted(stream.keys, ranks, "right")
    shown, is_doubtful = np.ones(len(ticks), bool), np.zeros(len(ticks), bool)
    has_timestamps = stream.has_timestamps and not stream.has_placeholders
    if has_timestamps and (_is_usual(stream) or _agree(stream, groups, numbers())):
        return Order(ticks.copy(), ticks, ~stream.is_cut, is_doubtful, True)

    is_a_frame_a_packet = not (stream.has_placeholders or stream.is_interlaced)
    if is_a_frame_a_packet and (order := _even_order(groups, numbers())) is not None:
        ranks[order] = np.arange(len(ranks))
    elif stream.reordered or stream.has_placeholders:
        decoded, refused = decode()
        shown = np.isin(ranks, decoded)
        lost = _dropped(shown, stream.keys) if is_a_frame_a_packet else []
        is_doubtful = np.isin(groups, groups[refused + lost])
        decoded = [packet for packet in decoded if not is_doubtful[packet]]
        ranks[decoded], shown = np.sort(decoded), shown | is_doubtful
    ticks, is_cut = _dealt_out(stream, ranks)
    return Order(ranks, ticks, shown & ~is_cut, is_doubtful, False)


def _rises(values: Numbers) -> bool:
    return bool((np.diff(values) >= 0).all())


def _is_usual(stream: Stream) -> bool:
    """Spares most files the reading of headers. Damage does not shuffle frames and keep their rate steady."""
    falls = np.diff(stream.ticks, append=stream.ticks[-1]) < 0
    if not stream.reordered or not falls.any():
        return not stream.reordered and not falls.any()
    steps, lengths = np.diff(np.sort(stream.ticks)), np.diff(stream.keys, append=len(falls))
    is_shuffled = np.logical_or.reduceat(falls, stream.keys) | (lengths <= _SHORT_GROUP)
    return bool(is_shuffled.all() and steps.max() <= 1.5 * steps.min())


def _agree(stream: Stream, groups: Numbers, numbers: Numbers) -> bool:
    """Whether the timestamps keep the groups in turn, and each group in the order of its numbers."""
    order = np.lexsort((stream.ticks, groups))[stream.keys[0] :]
    numbered, shown = order[numbers[order] != NO_NUMBER], order[~stream.is_cut[order]]
    # Two frames may share a time, but one whose header is lost has then lost its time as well.
    is_lost = (numbers[shown] == NO_NUMBER) & bool(len(numbered))
    has_own_times = np.diff(stream.ticks[shown]) >= (is_lost[1:] | is_lost[:-1])
    return bool(has_own_times.all()) and _rises(((groups << 32) + numbers)[numbered])


def _even_order(groups: Numbers, numbers: Numbers) -> NDArray[np.intp] | None:
    """The packets by their numbers, if those have one step, and so are neither damaged nor restarted."""
    order = np.lexsort((numbers, groups))
    steps = np.diff(numbers[order])[(np.diff(groups) == 0) & (groups[1:] > 0)]
    is_even = NO_NUMBER not in numbers[groups > 0] and steps.all() and (steps == steps[:1]).all()
    return order if is_even else None


def _dropped(shown: Flags, keys: Numbers) -> list[int]:
    """The packets that gave no frame. Those right after a key frame may lack what came before it."""
    latest_shown = np.maximum.accumulate(np.where(shown, np.arange(len(shown)), -1))
    return np.flatnonzero(~shown & (latest_shown >= 0) & ~np.isin(latest_shown, keys)).tolist()


def _dealt_out(stream: Stream, ranks: Numbers) -> tuple[Numbers, Flags]:
    """Gives the frames the stream's times in rising order, and says which of those the edit list hides."""
    slots = np.argsort(stream.ticks, kind="stable")
    ticks, is_cut = stream.ticks[slots][ranks], stream.is_cut[slots][ranks]
    if not _rises(stream.ticks):
        if (is_cut != stream.is_cut).any():
            raise _core.DecodeError(
                stream.name, "its timestamps are damaged, so its frames cannot be numbered"
            )
    elif not stream.is_cut[stream.reordered :].any():
        # Decoding starts this long before the first frame is shown.
        return ticks + stream.ticks[np.argmin(stream.is_cut)] - stream.ticks[0], np.zeros_like(is_cut)
    return ticks, is_cut
