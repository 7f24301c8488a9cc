"""What recording asks of an array library, and NumPy's answers.

The library itself decides every shape, stride, type and error. A view is taken of a ghost, which has the
layout and no pixels. Any other call is tried on miniatures.
"""

from __future__ import annotations

import mmap
import operator
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._lazy._layout import Layout, Unrecorded, dense, miniature

REFUSALS = (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError)
"""What a recorder may raise. The original then runs on real values, and raises what is due."""


class Outcome(NamedTuple):
    """What a call on miniatures gave."""

    layout: Layout
    dtype: str
    is_input: bool


class Library:
    """NumPy. torch's answers are in a subclass."""

    minds_overlap = False
    """Whether a write from a view of the same elements differs from a write from their copy."""

    def is_real(self, value: object) -> bool:
        return type(value) is np.ndarray

    def ghost(self, layout: Layout) -> Any:
        shape, strides, offset = layout
        try:
            return np.ndarray(shape, np.uint8, _Addresses.zeros, offset, strides)
        except (TypeError, ValueError):
            _Addresses.grow(offset + sum(map(operator.mul, shape, map(abs, strides))))
        return np.ndarray(shape, np.uint8, _Addresses.zeros, offset, strides)

    def layout_of_view(self, view: Any) -> Layout:
        """The layout of a view of a ghost."""
        if type(view) is not np.ndarray or view.base is not _Addresses.zeros:
            raise Unrecorded
        return Layout(view.shape, view.strides, view.__array_interface__["data"][0] - _Addresses.start)

    def describe(self, real: Any) -> tuple[Layout, str]:
        """The layout from its first element, and the name of its type."""
        size = real.itemsize
        return Layout(real.shape, tuple([stride // size for stride in real.strides])), name_of(real.dtype)

    def empty(self, layout: Layout, dtype: str, device: Any = None) -> Any:
        """New memory for a layout without gaps."""
        size = np.dtype(dtype).itemsize
        return np.ndarray(layout.shape, dtype, strides=[stride * size for stride in layout.strides])

    def strided(self, base: Any, layout: Layout) -> Any:
        """A view of memory without gaps, which may be the other library's."""
        base = base if isinstance(base, np.ndarray) else base.numpy()
        size = base.itemsize
        strides = [stride * size for stride in layout.strides]
        return np.ndarray(layout.shape, base.dtype, base.ravel("K"), layout.offset * size, strides)

    def elements(self, base: Any, layout: Layout) -> Any:
        """What a layout selects, to be read."""
        return self.strided(base, layout)

    def values(self, real: Any) -> NDArray[Any]:
        """A real array's values, to be read. bfloat16 becomes float32."""
        return real  # type: ignore[no-any-return]

    def from_values(self, values: NDArray[Any], dtype: str, device: Any = None) -> Any:
        return values

    def cast(self, real: Any, dtype: str) -> Any:
        return real.astype(dtype)

    def mode(self) -> Hashable:
        """The global state on which the type of a result depends."""
        return None

    def miniature(self, layout: Layout, dtype: str) -> Any:
        """Real ones, in the miniature of a layout."""
        small = miniature(layout.shape, layout.strides)
        base = self.empty(dense((1 + sum(map(abs, small.strides)),)), dtype)
        base[...] = 1
        return self.strided(base, small)

    def outcome(self, call: Callable[[list[Any]], Any], operands: list[tuple[Layout, str]]) -> Outcome:
        """Tries a call on the miniatures of its operands."""
        inputs = [self.miniature(*operand) for operand in operands]
        result = call(inputs)
        if not self.is_real(result):
            raise Unrecorded
        is_input = result is inputs[0]
        if not is_input and any(
            np.may_share_memory(self.values(result), self.values(each)) for each in inputs
        ):
            raise Unrecorded
        return Outcome(*self.describe(result), is_input)


@cache
def name_of(dtype: np.dtype[Any]) -> str:
    if dtype.kind not in "buif" or dtype.itemsize > 8 or not dtype.isnative:
        raise Unrecorded
    return dtype.name


class _Addresses:
    """For ghosts. They take no memory, cannot be written, and are safe for a debugger to read."""

    zeros: NDArray[np.uint8]
    start: int

    @classmethod
    def grow(cls, least: int) -> None:
        zeros = np.frombuffer(
            mmap.mmap(-1, max(2 * least, 1 << 24), mmap.MAP_PRIVATE, mmap.PROT_READ), np.uint8
        )
        cls.zeros, cls.start = zeros, zeros.__array_interface__["data"][0]


_Addresses.grow(0)
NUMPY = Library()
