"""Makes a lazy batch on the GPU that the script moves it to, ahead of time where that can be foreseen."""

import functools
import threading
import weakref
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ClassVar, NamedTuple

import torch

from headrace import _core
from headrace._exec import _options, _report
from headrace._exec._room import room_on
from headrace._exec._settling import is_pending_tensor, pending
from headrace._exec._watching import FetchWatcher
from headrace._lazy._pending import Pending
from headrace._lazy._torch_tensor import LazyTensor
from headrace._runtime import _forcing
from headrace.torch._depth import MOST_AHEAD, Depth
from headrace.torch._preparing import enter_side_stream
from headrace.torch._tensors import Target

_CPU = torch.device("cpu")
_FLOATS = (torch.float32, torch.float16, torch.bfloat16)
_RANKS = {torch.channels_last: 4, torch.channels_last_3d: 5}
# A loader's first batches are made on the host, since only their steps show how much memory the script
# needs. The optimiser's state appears at the end of the first.
FIRST_ON_HOST = 2


class Habits:
    """What the script has done with one loader's batches."""

    latest: ClassVar["Habits | None"] = None
    """Those of the loader that last gave a batch. A tensor that the script has derived is taken for its."""

    def __init__(self) -> None:
        self.device: torch.device | None = None
        self.target: Target | None = None
        self.targets: dict[int, Target | None] = {}
        """For each lazy tensor of a batch, by its place among them. None if it was not moved."""
        self.steps = 0
        """The batches that the loader has given since the first move."""
        self.nbytes = 0
        self.depth = Depth(may_grow=True)

    def note_delivery(self) -> None:
        Habits.latest = self
        self.steps += self.device is not None

    def may_use(self, device: torch.device, nbytes: int) -> bool:
        """Notes a move, and says whether its pixels may be made on the GPU."""
        self.device, self.nbytes = device, max(self.nbytes, nbytes)
        if self.steps < FIRST_ON_HOST:
            return False
        has_room = room_on(device).batches(nbytes) > 0
        _report.totals.lacked_room += not has_room
        return has_room


class Move:
    """The lazy tensors of one batch. They are made in one job, so that shared files are decoded once."""

    def __init__(self, tensors: list[Any], habits: Habits) -> None:
        self.is_started = self.was_taken = False
        self._habits = habits
        self._pending = dict(enumerate(map(pending, tensors)))
        self._nbytes = sum(tensor.nbytes for tensor in tensors)
        self._targets: dict[int, Target] = {}
        self._made: Future[dict[int, torch.Tensor]] | None = None
        for place, tensor in enumerate(tensors):
            _Delivered.note(tensor, self, place)

    def start(self, on_host: bool = False) -> None:
        """Begins to make the tensors as those of the last batch were asked for."""
        habits, self.is_started = self._habits, True
        targets = {place: habits.targets.get(place, habits.target) for place in self._pending}
        self._targets = {place: target for place, target in targets.items() if target is not None}
        wanted = {place: (self._pending[place], target) for place, target in self._targets.items()}
        self._made = _submit(wanted, on_host) if wanted else None
        _started.add(self)

    def take(self, place: int, target: Target) -> torch.Tensor | None:
        """The tensor, on the GPU or else on the CPU, unless it was made for another target or is gone."""
        if place not in self._pending:
            return None
        habits = self._habits
        habits.target = habits.targets[place] = target
        is_first, self.was_taken = not self.was_taken, True
        if not self.is_started:
            self.start(on_host=not habits.may_use(target.device, self._nbytes))
        habits.device = target.device
        images, made = self._pending.pop(place), self._made
        if made is None or self._targets.get(place) != target:
            return None
        if is_first:
            habits.depth.note(not made.done() and images.batch.needs_host_decoder, self._nbytes)
        return made.result().pop(place)

    def end(self) -> None:
        """The script has gone on to later batches. What it has not moved is no longer made ahead."""
        self._habits.targets |= dict.fromkeys(self._pending)
        self._pending = {}
        self.drop()

    def drop(self) -> None:
        """Its tensors are freed as soon as they are finished."""
        self._made = None


_started: weakref.WeakSet[Move] = weakref.WeakSet()


class _Delivered(NamedTuple):
    """A tensor of a batch, as it was when the script got it."""

    tensor: weakref.ref[Any]
    content: object
    layout: object
    move: Move
    place: int

    @staticmethod
    def note(tensor: Any, move: Move, place: int) -> None:
        key, table = id(tensor), _delivered
        reference = weakref.ref(tensor, lambda _: table.pop(key, None))
        table[key] = _Delivered(reference, tensor._storage.content, tensor._layout, move, place)


_delivered: dict[int, _Delivered] = {}
moves = 0
"""How many lazy tensors the script has moved to a GPU."""


def moved(tensor: Any, device: torch.device, dtype: Any, memory_format: Any) -> torch.Tensor:
    """The pixels for `tensor.to(...)`. Torch does what is left, such as copying them from the CPU."""
    global moves
    if _options.current is None or not is_pending_tensor(tensor):
        return tensor._on_gpu(device, dtype, memory_format)  # type: ignore[no-any-return]
    moves += 1
    torch.cuda.init()  # type: ignore[no-untyped-call]
    device = torch.device("cuda", torch.cuda.current_device() if device.index is None else device.index)
    memory_format = memory_format if _RANKS.get(memory_format) == tensor.ndim else None
    target = Target(device, dtype if dtype in _FLOATS else None, memory_format, "raise")
    made, known = None, _delivered.get(id(tensor))
    if known is not None and known.content is tensor._storage.content and known.layout == tensor._layout:
        made = known.move.take(known.place, target)
    if made is None:
        images, habits = pending(tensor), Habits.latest or Habits()
        made = _submit({0: (images, target)}, on_host=not habits.may_use(device, tensor.nbytes)).result()[0]
        if isinstance(watcher := _forcing.watcher(), FetchWatcher):
            watcher.moved(images.batch.images_from_files)
    if made.is_cuda:
        # A prefetcher moves batches on a stream of its own, and the model reads them on the default one.
        for stream in {torch.cuda.current_stream(device), torch.cuda.default_stream(device)}:
            made.record_stream(stream)
    return made if type(made) is tensor._plain_class else made.as_subclass(tensor._plain_class)


LazyTensor.mover = moved


def give_back(device: torch.device) -> None:
    """Frees all that Headrace holds on a GPU. Batches that were ahead are made again when they are moved."""
    for move in list(_started):
        move.drop()
    room_on(device).give_back()


@functools.cache
def _threads() -> ThreadPoolExecutor:
    # This comes too late for the allocation that failed, but not for a script that tries again.
    observe = torch._C._cuda_attach_out_of_memory_observer  # type: ignore[attr-defined]
    observe(lambda index, *sizes: give_back(torch.device("cuda", index)))
    return ThreadPoolExecutor(MOST_AHEAD + 1, "headrace-exec")


def _submit(wanted: dict[int, tuple[Pending, Target]], on_host: bool) -> Future[dict[int, torch.Tensor]]:
    """Pools take no work once the main thread has ended, though another thread may still be training."""
    if not on_host and threading.main_thread().is_alive():
        return _threads().submit(_made_on_gpu, wanted)
    done: Future[dict[int, torch.Tensor]] = Future()
    done.set_result(_made(wanted, on_host=True))
    return done


def _made_on_gpu(wanted: dict[int, tuple[Pending, Target]]) -> dict[int, torch.Tensor]:
    """Falls back to the host."""
    device = next(iter(wanted.values()))[1].device
    try:
        return _made(wanted, on_host=False)
    except (_core.OutOfMemoryError, torch.cuda.OutOfMemoryError):
        _report.totals.lacked_room += 1
        room_on(device).give_back()
    except _core.DeviceError as error:
        room_on(device).failure = _report.gpu_failure = str(error)
    return _made(wanted, on_host=True)


def _made(wanted: dict[int, tuple[Pending, Target]], on_host: bool) -> dict[int, torch.Tensor]:
    """The tensors are complete on return, and so safe on any stream, as after a copy that blocks."""
    made: dict[int, torch.Tensor] = {}
    for target in {target for _, target in wanted.values()}:
        places = [place for place, (_, own) in wanted.items() if own == target]
        images = [wanted[place][0] for place in places]
        if on_host:
            tensors, _ = target._replace(device=_CPU).fill(images, None)
        else:
            tensors = _filled_on_gpu(target, images)
        made.update(zip(places, tensors, strict=True))
    return made


def _filled_on_gpu(target: Target, images: list[Pending]) -> list[torch.Tensor]:
    stream, room = enter_side_stream(target.device), room_on(target.device)
    room.is_used = True
    try:
        tensors, _ = target.fill(images, stream)
        stream.record_event(torch.cuda.Event(blocking=True)).synchronize()  # type: ignore[no-untyped-call]
    finally:
        room.is_used = True  # Memory that was given back meanwhile did not include this job's.
    return tensors
