"""One process on one GPU."""

from collections.abc import Callable, Iterable, Mapping
from multiprocessing.context import SpawnProcess
from typing import Any

from . import gpus
from .spawning import Spawned


class Process(SpawnProcess):
    """A spawned `multiprocessing.Process` whose first GPU is `gpu`, from its first import on.

    The other visible GPUs follow in rotation, and "cpu" hides them all. It is killed if the parent dies.
    """

    _Popen = Spawned
    _own_session = False
    _sees_peers = True
    """Without that, it cannot open our GPU memory, so tensors among its arguments are copied."""
    _files: tuple[int, ...] = ()

    def __init__(
        self,
        gpu: object,
        target: Callable[..., object] | None = None,
        args: Iterable[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        name: str | None = None,
        daemon: bool | None = None,
    ) -> None:
        super().__init__(target=target, name=name, args=args, kwargs=kwargs or {}, daemon=daemon)
        own = gpus.identify(gpu)
        self._variables = gpus.variables(own, [] if own == gpus.CPU else gpus.visible())


Process.__module__ = "headrace"
