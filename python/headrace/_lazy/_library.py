"""What recording asks of an array library, and NumPy's answers.

The library itself decides every shape, stride, type and error. A view is taken of a ghost, which has the
layout and no pixels. Any other call is tried on miniatures.
"""

from __future__ import annotations

import mmap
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
        reach = offset + sum(
            [length * stride for length, stride in zip(shape, strides, strict=True) if stride > 0]
        )
        return np.ndarray(shape, np.uint8, _zeros(max(reach.bit_length(), 24)), offset, strides)

    def layout_of_view(self, view: Any, ghost: Any, layout: Layout) -> Layout:
        """The layout of a view of the ghost of `layout`."""
        if type(view) is not np.ndarray or view.flags.writeable:
            raise Unrecorded
        moved = view.__array_interface__["data"][0] - ghost.__array_interface__["data"][0]
        return Layout(view.shape, view.strides, layout.offset + moved)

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


@cache
def _zeros(bits: int) -> mmap.mmap:
    """Addresses for ghosts. They take no memory, cannot be written, and are safe for a debugger to read."""
    return mmap.mmap(-1, 1 << bits, mmap.MAP_PRIVATE, mmap.PROT_READ)


NUMPY = Library()
