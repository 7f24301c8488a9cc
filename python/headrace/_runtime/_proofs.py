"""Proves that a recorded call gives the bytes of the library that is installed, before it is trusted.

A trial is a generator `trial(lazy, *key)` that calls the library on `lazy(value)` and yields the results. It
runs once on the values themselves and once, traced, on their lazy twins. It must draw no random numbers.
"""

import functools
import hashlib
import math
import mmap
from collections.abc import Callable, Hashable, Iterable
from contextvars import Context, ContextVar
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from headrace._runtime._context import redirected

Trial = Callable[..., Iterable[Any]]
_Claim = tuple[Callable[..., Any], tuple[Hashable, ...]]

twins: dict[type, Callable[[Any], Any]] = {}
"""For each class of pixels, what makes a lazy value with the same contents."""

verdicts: dict[_Claim, bool] = {}

_on_trial: ContextVar[frozenset[_Claim]] = ContextVar("on_trial", default=frozenset())
# Forked processes share this memory, so the workers of the next epoch know what these have found. A slot
# holds a claim's hash, with the verdict as its lowest bit.
_shared = memoryview(mmap.mmap(-1, 1 << 16)).cast("Q")


def proven(trial: Trial, *key: Hashable) -> bool:
    """Whether the trial gives the same results both ways. `key` holds whatever chooses the library's code."""
    verdict = verdicts.get((trial, key))
    return _verdict_on((trial, key), functools.partial(_agrees, trial)) if verdict is None else verdict


def holds(check: Callable[..., bool], *key: Hashable) -> bool:
    """`check(*key)`, asked once and with tracing off, for a proof that makes its own comparison."""
    verdict = verdicts.get((check, key))
    return _verdict_on((check, key), check) if verdict is None else verdict


def is_on_trial() -> bool:
    """Whether a proof runs here, whose pixels are none of the user's."""
    return bool(_on_trial.get())


def noise(*shape: int, dtype: str = "uint8") -> NDArray[Any]:
    """Fixed values that look random: all levels of an integer type up to 16 bits, or floats from 0 to 1."""
    words = np.frombuffer(hashlib.shake_128(repr(shape).encode()).digest(2 * math.prod(shape)), "<u2")
    return (words / 65535 if "float" in dtype else words).astype(dtype).reshape(shape)


def _verdict_on(claim: _Claim, check: Callable[..., bool]) -> bool:
    if claim in _on_trial.get():
        return True
    trial, key = claim
    name = f"{trial.__module__}.{trial.__qualname__}{key}"
    digest = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), "little") & ~1
    slot = (digest >> 1) % len(_shared)
    if (known := _shared[slot]) & ~1 != digest:
        # A new context has no watcher, so the trial's pixels are neither reported nor refused.
        known = _shared[slot] = digest | Context().run(_checked, check, key, _on_trial.get() | {claim})
    verdicts[claim] = bool(known & 1)
    return verdicts[claim]


def _checked(check: Callable[..., bool], key: tuple[Hashable, ...], on_trial: frozenset[_Claim]) -> bool:
    _on_trial.set(on_trial)
    try:
        with redirected(False):
            return bool(check(*key))
    except MemoryError:
        raise
    except Exception:  # This version of the library has changed more than its arithmetic.
        return False


def _agrees(trial: Trial, *key: Hashable) -> bool:
    expected, results = both_ways(trial, *key)
    return expected == results


def both_ways(trial: Trial, *key: Hashable) -> tuple[object, object]:
    """The library's results and the recorded ones, in a form that can be compared."""
    with redirected(False):
        expected = _contents(list(trial(lambda value: value, *key)))
        with redirected(True):
            results = list(trial(_twin, *key))
        return expected, _contents(results)


def _twin(value: Any) -> Any:
    with redirected(False):
        return next(make for kind, make in twins.items() if isinstance(value, kind))(value)


def _contents(value: Any) -> object:
    if isinstance(value, tuple | list):
        return [_contents(item) for item in value]
    if isinstance(value, PIL.Image.Image):
        return value.mode, value.size, value.tobytes()
    if hasattr(value, "stride"):
        steps = [step for step, length in zip(value.stride(), value.shape, strict=True) if length > 1]
        exact = value.double() if value.is_floating_point() else value  # NumPy has no bfloat16.
        return value.dtype, steps, _contents(exact.numpy())
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        return array.dtype, array.shape, array.tobytes()
    return value
