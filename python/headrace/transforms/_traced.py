"""Other libraries' transforms, run as they are under the tracer."""

import functools
from collections.abc import Callable
from typing import Any

from headrace._lazy._batch import Batch
from headrace._lazy._nesting import leaves_of, rebuilt
from headrace._lazy._tensor import make
from headrace._lazy._values import lazy_batch_of
from headrace._runtime import _random
from headrace._runtime._optional import loaded
from headrace._tracing import tracing
from headrace.transforms._foreign import each_alike, holds_batch, map_samples
from headrace.transforms._mixing import Mixer
from headrace.transforms._transform import Transform, sample_in


def from_torchvision(transform: Callable[..., Any]) -> Transform:
    """Makes a transform of torchvision, timm or your own record its work, with its own draws and pixels.

    The result calls `transform` itself, and has its attributes, so later edits to either take effect. On a
    Batch it calls `transform` for each sample, and a clip's frames share the draw. v2's `MixUp` and `CutMix`
    get the whole batch; use timm's `Mixup` in the training loop. Under a seed of Headrace's, the generators
    of torch, NumPy and `random` are seeded for each sample and then restored.
    """
    if not callable(transform) or isinstance(getattr(transform, "func", transform), type):
        raise TypeError(
            f"from_torchvision: got {transform!r:.80}; pass a transform that has been built, such as "
            "weights.transforms(), with the parentheses"
        )
    return transform if isinstance(transform, Traced) else Traced(transform)


class Traced(Transform):
    """What `from_torchvision` gives. Its pickles name only that function."""

    original: Callable[..., Any]

    def __init__(self, original: Callable[..., Any]) -> None:
        vars(self)["original"] = original

    def __getattr__(self, name: str) -> Any:
        if name == "original" or name.startswith("_"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.original, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "original" or name.startswith("_"):
            super().__setattr__(name, value)
        else:
            setattr(self.original, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_torchvision, (self.original,), vars(self)

    def __repr__(self) -> str:
        return f"from_torchvision({self.original!r})"

    def forward(self, *inputs: Any) -> Any:
        value = sample_in(self, inputs)
        if not holds_batch(value):
            return self._trace(*inputs)
        if mixes(self.original):
            return self._mix(value)
        frames = functools.partial(each_alike, self._call)
        with tracing(arrays=False):
            return map_samples(type(self.original).__name__, frames, value, _random.each_seeded())

    def _call(self, *inputs: Any) -> Any:
        return self.original(*inputs)

    def _trace(self, *inputs: Any) -> Any:
        with _random.seeded_generators(), tracing(arrays=False):
            return self._call(*inputs)

    def _mix(self, value: Any) -> Any:
        """MixUp and CutMix take a batch as a whole, and as a tensor."""
        leaves = leaves_of(value)
        tensors = (make(leaf._batch) if isinstance(leaf, Batch) else leaf for leaf in leaves)
        results = leaves_of(self._trace(rebuilt(value, tensors)))
        for place, result in enumerate(results):
            if isinstance(leaves[place], Batch):
                batch = lazy_batch_of(result)
                results[place] = Batch(result) if batch is None else Batch._of(batch)
        return rebuilt(value, iter(results))


def mixes(transform: object) -> bool:
    """Whether it is, or holds, a MixUp or CutMix, which work on a batch as a whole."""
    if isinstance(transform, Traced):
        return mixes(transform.original)
    mixers = Mixer, *(loaded("torchvision.transforms.v2", name) for name in ("MixUp", "CutMix"))
    members = getattr(transform, "transforms", ())
    return isinstance(transform, mixers) or (isinstance(members, list | tuple) and any(map(mixes, members)))
