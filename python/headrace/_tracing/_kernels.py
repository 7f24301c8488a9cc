"""Hooks for torch's and torchvision's functions that make a new tensor from each image of another.

Such a function chooses its code, and the order of its result in memory, by the input's strides. So each hook
is tried on a small real tensor with such strides. That proves the arithmetic, and shows the order.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import torch

from headrace import _core
from headrace._lazy._content import Role, in_form, mapped
from headrace._lazy._layout import Layout, Shape, dense
from headrace._lazy._tensor import Lazy, make
from headrace._lazy._torch_tensor import _may_record as may_record
from headrace._runtime import _forcing
from headrace._runtime._context import redirected
from headrace._runtime._proofs import holds, noise
from headrace._tracing._hooks import hook, original

Step = Callable[[_core.Node], _core.Node]
_PROBE_HEIGHT, _PROBE_WIDTH = 37, 45


class Plan(NamedTuple):
    """How one call is recorded."""

    step: Step
    # Arguments for the small tensor, with which the library runs the same code as in this call.
    example: tuple[Any, ...]
    # False where the library's arithmetic is known to be another, which no small tensor would show.
    is_exact: bool = True
    # It only picks pixels, so it takes masks too, and is never left to `allow_rounding`.
    picks: bool = False
    # The library works in float32, where a difference shows that rounding to bytes would mostly hide.
    in_floats: bool = False
    # It sums in the order of the rows, which must then be the order in memory.
    sums_rows: bool = False
    # The result is a view that repeats its one channel so many times.
    channels: int | None = None


# It gets the first image's node and the function's other arguments, and gives None to decline.
_Planner = TypeVar("_Planner", bound=Callable[..., Plan | None])


class _Probe(NamedTuple):
    function: Callable[..., Any]
    example: tuple[Any, ...]
    shape: Shape
    strides: Shape
    dtype: str
    is_alone: bool  # torch has other kernels for one thread

    def tensor(self) -> torch.Tensor:
        """Noise that reaches neither black nor white."""
        length = 1 + sum((side - 1) * step for side, step in zip(self.shape, self.strides, strict=True))
        values = torch.from_numpy(noise(length, dtype="float32")) * 0.83 + 0.11
        values = values if "float" in self.dtype else values * 255
        return values.to(getattr(torch, self.dtype)).as_strided(self.shape, self.strides)

    def lies_in_rows(self) -> bool:
        """Whether its grey does. That of several channels, or of bytes, is a new tensor without gaps."""
        if self.shape[-3] == 1 and self.dtype != "uint8":
            return self.strides[-2:] == (self.shape[-1], 1)
        return self.strides[-2] > self.strides[-1] > 0

    def arguments(self) -> list[Any]:
        return [list(value) if type(value) is tuple else value for value in self.example]

    def result(self) -> Any:
        return self.function(self.tensor(), *self.arguments())


def kernel(owner: Any, name: str) -> Callable[[_Planner], _Planner]:
    """Hooks a function of [..., C, H, W] tensors with the planner that this decorates."""

    def attach(planner: _Planner) -> _Planner:
        @functools.wraps(planner)
        def recorder(image: Any = None, /, *args: Any, **kwargs: Any) -> Any:
            if image is None and kwargs:
                image = kwargs.pop(function.__code__.co_varnames[0], None)
            content = image._recorded_slices() if isinstance(image, Lazy) else None
            if content is None or len(image._layout.shape) < 3 or not may_record():
                return NotImplemented
            first = content if isinstance(content, _core.Node) else content[0]
            plan = None if first.wide else planner(first, *args, **kwargs)
            if plan is None or (image._role is not None and not plan.picks):
                return NotImplemented
            probe = _Probe(
                function, plan.example, *_shrunk(image._layout), first.dtype, torch.get_num_threads() == 1
            )
            order = _order_of_result(probe)
            if plan.in_floats:
                probe = probe._replace(dtype="float32")
            is_exact = plan.is_exact and not (plan.sums_rows and not probe.lies_in_rows())
            is_exact = is_exact and order is not None and holds(_matches, probe, planner)
            if not is_exact and (order is None or plan.picks or not _forcing.may_round()):
                return NotImplemented
            result = mapped(plan.step, in_form(content, "tensor"))
            tensor = make(result, image._role and Role.label, order=order)
            return tensor.expand(*tensor.shape[:-3], plan.channels, -1, -1) if plan.channels else tensor

        hook(owner, name)(recorder)
        function: Any = original(getattr(owner, name, None))
        return planner

    return attach


def with_example(plan: Plan | None, before: tuple[Any, ...], after: tuple[Any, ...] = ()) -> Plan | None:
    """Completes the example of a plan that several functions share."""
    return plan and Plan(plan.step, (*before, *plan.example, *after), *plan[2:])


@functools.lru_cache(256)
def _shrunk(layout: Layout) -> tuple[Shape, Shape]:
    """A small shape, and strides for it that have the same order, ties, zeros and gaps."""
    shape, strides = layout.shape, layout.strides
    most = (*[2] * (len(shape) - 3), 4)
    small = (
        *map(min, shape, most),
        _PROBE_HEIGHT if shape[-2] > 1 else 1,
        _PROBE_WIDTH if shape[-1] > 1 else 1,
    )
    steps, last, extent, small_last, small_extent = [0] * len(shape), 0, 1, 0, 1
    for stride, length, axis in sorted(zip(strides, shape, range(len(shape)), strict=True)):
        if stride != last:
            last, small_last = stride, small_extent + (stride != extent)
        steps[axis] = small_last
        extent, small_extent = max(extent, stride * length), max(small_extent, small_last * small[axis])
    return small, tuple(steps)


@functools.lru_cache(1024)
def _order_of_result(probe: _Probe) -> Shape | None:
    """The result's dimensions from the outermost in memory, unless it has gaps."""
    try:
        with redirected(False):
            result = probe.result()
    except (RuntimeError, TypeError, ValueError):
        return None
    *leading, channels, rows, columns = range(result.ndim)
    orders: tuple[Shape, ...] = (*leading, channels, rows, columns), (*leading, rows, columns, channels)
    orders += (*leading, channels, columns, rows), (*leading, columns, rows, channels)
    exact = [order for order in orders if dense(tuple(result.shape), order).strides == result.stride()]
    return next(iter(exact or [order for order in orders if result.permute(order).is_contiguous()]), None)


def _matches(probe: _Probe, planner: Callable[..., Plan]) -> bool:
    images, expected = probe.tensor(), probe.result()
    for image, wanted in zip(
        *(each.reshape(-1, *each.shape[-3:]) for each in (images, expected)), strict=True
    ):
        pixels = image.float() if image.is_floating_point() else image.byte()
        node = _core.from_pixels(pixels.permute(1, 2, 0)).as_form("tensor").cast(probe.dtype)
        if not torch.equal(computed(planner(node, *probe.arguments()).step(node)), wanted):
            return False
    return True


def computed(node: _core.Node) -> torch.Tensor:
    """A proof's own pixels, as [C, H, W]."""
    return torch.utils.dlpack.from_dlpack(_forcing.force(_core.Batch([node]), "NCHW", quiet=True))[0]


def is_number(value: object) -> bool:
    """Whether torch takes it as a plain scalar, of a size at which float32 has no surprises."""
    return isinstance(value, int | float) and abs(value) < 1e30
