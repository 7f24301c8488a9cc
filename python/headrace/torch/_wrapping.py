"""Makes a dataset lazy that calls Pillow itself and cannot be edited."""

from collections.abc import Callable, Iterator
from typing import Any

from torch.utils.data import Dataset, IterableDataset

from headrace._runtime import _forcing
from headrace._runtime._context import this_thread
from headrace._runtime._random import seeded_generators
from headrace._tracing import traced, tracing
from headrace.torch._map_fetching import fetches_batches


def wrap_dataset(dataset: Any) -> Dataset[Any]:
    """Makes `PIL.Image.open` lazy while a sample is fetched, and records what the libraries do to it.

    The result calls `dataset` itself and shares its attributes, so it gives the same samples for a seed, and
    later edits take effect. Other threads, and code outside a fetch, see the libraries unchanged. Boxes,
    keypoints and masks that the dataset builds as tensors stay on the CPU. After a step that computed pixels,
    an image is lazy again from the next `ToTensor`, scaling `ToDtype` or `Normalize`.
    """
    if isinstance(dataset, _Wrapped):
        return dataset
    kind = type(dataset)
    if isinstance(dataset, IterableDataset):
        return _WrappedIterable(dataset)
    if isinstance(dataset, (str, bytes)) or not hasattr(kind, "__getitem__"):
        raise TypeError(
            f"wrap_dataset: got a {kind.__name__}; pass a dataset with __getitem__, or an IterableDataset"
        )
    return _WrappedMap(dataset)


class _Wrapped(Dataset[Any]):
    """Stored pickles name its two subclasses, so they keep their names and place."""

    _wrapped: Any
    _is_traced = True

    def __init__(self, dataset: Any) -> None:
        vars(self)["_wrapped"] = dataset

    def __getattr__(self, name: str) -> Any:
        if name == "_wrapped" or name.startswith("__"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self._wrapped, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._wrapped, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._wrapped, name)

    def __len__(self) -> int:
        return len(self._wrapped)

    def __repr__(self) -> str:
        return f"wrap_dataset({self._wrapped!r})"


class _WrappedMap(_Wrapped):
    def __getitem__(self, index: Any) -> Any:
        return _fetched(self._wrapped.__getitem__, index)

    @property
    def __getitems__(self) -> Callable[[list[Any]], Any] | None:
        return self._get_batch if fetches_batches(self._wrapped) else None

    def _get_batch(self, indices: list[Any]) -> Any:
        return _fetched(self._wrapped.__getitems__, indices)


def _fetched(get: Callable[[Any], Any], index: Any) -> Any:
    """Only Headrace's loader knows what to do with a lazy NumPy array."""
    with seeded_generators():
        if _forcing.watcher() is not _forcing.elsewhere and not this_thread.redirected:
            return traced(get, index)
        with tracing(arrays=False):
            return get(index)


class _WrappedIterable(_Wrapped, IterableDataset[Any]):
    def __iter__(self) -> Iterator[Any]:
        with seeded_generators(), tracing(arrays=False):
            return _Samples(iter(self._wrapped))


class _Samples(Iterator[Any]):
    """Traces only inside `__next__`, so that the caller's code between samples is not traced."""

    def __init__(self, samples: Iterator[Any]) -> None:
        self._samples = samples

    def __next__(self) -> Any:
        with seeded_generators(), tracing(arrays=False):
            return next(self._samples)
