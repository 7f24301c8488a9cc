"""Finds which variant of an operation is the arithmetic of the installed OpenCV, in its present state.

A trial yields the results of a few calls on `lazy(pixels)`. While a variant is on trial, the recorder that
those calls reach is given that variant.
"""

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

import cv2
import numpy as np

from headrace._lazy._arrays import is_lazy
from headrace._lazy._layout import Unrecorded
from headrace._runtime import _forcing
from headrace._runtime._context import redirected, this_thread
from headrace._runtime._proofs import Trial, proven

_Variant = TypeVar("_Variant", bound=Hashable)

# Taken before they are hooked.
_uses_vectors, _uses_ipp, _uses_inexact_ipp = cv2.useOptimized, cv2.ipp.useIPP, cv2.ipp.useIPP_NotExact


def state() -> tuple[bool, bool, bool]:
    """The switches with which a program chooses OpenCV's code."""
    return _uses_vectors(), _uses_ipp(), _uses_inexact_ipp()


def exact(trial: Trial, variants: Sequence[_Variant], *key: Hashable) -> _Variant:
    """The first variant that gives OpenCV's bytes in `trial(lazy, *key)`."""
    equal, now = _equal(trial), state()
    for variant in variants:
        if proven(equal, variant, now, *key):
            return variant
    raise Unrecorded


def prove(trial: Trial, *key: Hashable) -> None:
    """For an operation without variants."""
    exact(trial, (None,), *key)


def exact_or_close(trial: Trial, variants: Sequence[_Variant], channels: int, *key: Hashable) -> _Variant:
    """Or else, if rounding is allowed, the first within one level of `trial(lazy, channels, *key)`."""
    try:
        return exact(trial, variants, channels, *key)
    except Unrecorded:
        allow_rounding(channels)
    for variant in variants:
        if proven(_close(trial), variant, state(), channels, *key):
            return variant
    raise Unrecorded


def allow_rounding(channels: int) -> None:
    """An image of one channel may be a mask, so it is never rounded."""
    if channels == 1 or not _forcing.may_round():
        raise Unrecorded


def _recorded(results: Iterator[Any]) -> Iterator[Any]:
    """A call that was left to OpenCV would prove nothing."""
    for result in results:
        if this_thread.redirected and not is_lazy(result):
            raise Unrecorded
        yield result


@functools.cache
def _equal(trial: Trial) -> Trial:
    @functools.wraps(trial)
    def equal(lazy: Callable[[Any], Any], variant: Hashable, now: Hashable, *key: Hashable) -> Iterator[Any]:
        return _recorded(iter(trial(lazy, *key)))

    return equal


@functools.cache
def _close(trial: Trial) -> Trial:
    def close(lazy: Callable[[Any], Any], variant: Hashable, now: Hashable, *key: Hashable) -> Iterator[bool]:
        with redirected(False):
            expected = list(trial(lambda pixels: pixels, *key))
        with _forcing.allowing_rounding(True):
            for theirs, ours in zip(expected, _recorded(iter(trial(lazy, *key))), strict=True):
                with redirected(False):
                    gap = np.abs(np.asarray(ours, np.int16) - theirs).max()
                yield bool(gap <= 1)

    close.__qualname__ = f"close to {trial.__module__}.{trial.__qualname__}"
    return close
