"""A loader's `state_dict`, and the start of the pass that follows `load_state_dict`.

The state is a stored format: users keep it in checkpoints. Whoever changes its keys or their meanings, also
those of marks and snapshots, raises `_VERSION` and has `load` convert the earlier ones.
"""

import copy
import itertools
import operator
import pickle
import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from torch.utils.data import IterableDataset

from headrace._lazy._nesting import check_depth
from headrace.torch._epochs import rank_of
from headrace.torch._lightning import use_of_batches
from headrace.torch._marks import Shuffling
from headrace.torch._progress import Progress, Snapshot, Start

if TYPE_CHECKING:
    from headrace.torch._loader import DataLoader

_FORMAT = "headrace.torch.DataLoader"
_VERSION = 1
_KEYS = "rank num_workers workers_persist next_epoch default_seed now workers sampler_left pass"


class Resuming:
    def __init__(self) -> None:
        self._progress: Progress | None = None
        self._loaded: dict[str, Any] | None = None

    def _waiting(self) -> dict[str, Any] | None:
        """A state holds until a batch is asked for, since frameworks start passes that they do not use."""
        if self._progress is not None and self._progress.has_begun:
            self._loaded = None
        return self._loaded

    @property
    def is_waiting(self) -> bool:
        return self._waiting() is not None

    def state(self, loader: "DataLoader[Any]") -> dict[str, Any]:
        if (loaded := self._waiting()) is not None:
            return copy.deepcopy(loaded)
        now, workers_persist, inside = Shuffling(loader).mark(), loader._iterator is not None, None
        progress, is_over = (Progress(0), True) if self._progress is None else _as_used(self._progress)
        if not is_over:
            inside = _inside(loader, progress)
        elif self._progress is not None:
            # Lightning starts the next pass before it sets that pass's epoch.
            if loader._epochs.is_followed(loader, progress.epoch):
                now["epochs"] = [epoch + (epoch == progress.epoch) for epoch in now["epochs"]]
            progress = progress.following(0, workers_persist, loader.num_workers > 0)
        left = progress.sampler_left
        state = {
            "format": _FORMAT,
            "version": _VERSION,
            "rank": rank_of(loader),
            "num_workers": loader.num_workers,
            "workers_persist": workers_persist,
            **loader._epochs.state(),
            "now": now,
            "workers": _with_states(progress.workers, pickle.loads),
            "sampler_left": left and [*pickle.loads(left[0]), left[1]],
            "pass": inside,
        }
        return _copied(state)

    def load(self, loader: "DataLoader[Any]", given: Mapping[str, Any]) -> None:
        if isinstance(given, Mapping) and not given:
            return
        _check(given)
        state, shuffling = _copied(dict(given)), Shuffling(loader)
        if state["num_workers"] != loader.num_workers:
            state |= {"workers": {}, "num_workers": loader.num_workers}
        if state["rank"] != rank_of(loader):
            _adapt_to_rank(state, shuffling)
            state["rank"] = rank_of(loader)
        if (saved := state["pass"]) is not None and saved["shape"] != (shape := _shape_of(loader)):
            warnings.warn(
                f"DataLoader: the state was saved with {saved['shape']}, but this loader has {shape}, so "
                "its epoch starts again",
                stacklevel=3,
            )
            state |= {"pass": None, "workers": {}, "next_epoch": saved["epoch"]}
        if (
            state["sampler_left"]
            and shuffling.stateful is not None
            and not (state["pass"] or {}).get("sampler")
        ):
            _end_saved_pass(shuffling.stateful, *state["sampler_left"])
        shuffling.restore({"generators": {}, "epochs": state["now"]["epochs"]})
        loader._epochs.resume(loader, state["next_epoch"], state["default_seed"])
        self._loaded, self._progress = state, None

    def start(self, loader: "DataLoader[Any]", workers_persist: bool) -> tuple[int, Start]:
        """The next pass's key and start. `workers_persist` says whether it has the last one's workers."""
        epochs, shuffling, state, last = loader._epochs, Shuffling(loader), self._waiting(), self._progress
        if state is None:
            last = last or Progress(0)
            self._progress = last.following(epochs.upcoming(loader), workers_persist, loader.num_workers > 0)
            return epochs.next_key(loader, loader.seed, workers_persist), Start(shuffling, self._progress)
        if last is not None:
            epochs.take_back(last.epoch, state["default_seed"])
        workers, left = _with_states(state["workers"], pickle.dumps), state["sampler_left"]
        self._progress = progress = Progress(
            epochs.upcoming(loader), workers, left and (pickle.dumps(left[:1]), left[1])
        )
        if (inside := state["pass"]) is None:
            shuffling.restore(now := state["now"] | {"epochs": []})
            # Seeding the new workers must not move the generators, if the old ones would have gone on.
            marks = {"iter0": now, "saved": now} if state["workers_persist"] else {}
            key = epochs.next_key(loader, loader.seed, state["workers_persist"])
        else:
            progress.epoch, progress.last_worker = inside["epoch"], inside["last_worker"]
            marks = inside["marks"] | {"saved": state["now"]}
            shuffling.restore(marks["start"])
            epochs.resume(loader, progress.epoch + 1, state["default_seed"])
            key = epochs.key(loader, loader.seed, progress.epoch)
        return key, Start(shuffling, progress, {"marks": marks, "workers": workers, "pass": inside})


def _copied(state: dict[str, Any]) -> dict[str, Any]:
    check_depth(state)
    return copy.deepcopy(state)


def _as_used(progress: Progress) -> tuple[Progress, bool]:
    """The progress as far as the loop has used the batches, and whether the loop has left the pass."""
    use = use_of_batches()
    # A stream that has a state may well carry it from one epoch to the next, and so goes on.
    goes_on = use.is_cut_short and any(each.get("states") for each in progress.workers.values())
    progress = progress.taken_back(0 if use.is_epoch_over and not goes_on else use.unused)
    return progress, progress.has_ended or (use.is_epoch_over and not goes_on)


def _inside(loader: "DataLoader[Any]", progress: Progress) -> dict[str, Any]:
    place = progress.places.get(min(progress.places, default=0))
    return {
        "epoch": progress.epoch,
        "shape": _shape_of(loader),
        "marks": progress.marks,
        "read": progress.read,
        "undelivered": sorted(number for number in progress.places if number < progress.read),
        "last_worker": progress.last_worker,
        "sampler": place and [*place[:2], *pickle.loads(place[2])],
    }


def _shape_of(loader: "DataLoader[Any]") -> dict[str, Any]:
    """What must be equal for a place in a pass to mean the same."""
    try:
        batches = len(loader)
    except (TypeError, NotImplementedError):
        batches = None
    workers = {"num_workers": loader.num_workers} if isinstance(loader.dataset, IterableDataset) else {}
    return {"batches": batches, "batch_size": loader.batch_size} | workers


def _with_states(snapshots: Mapping[int, Snapshot], convert: Callable[[Any], Any]) -> dict[int, Snapshot]:
    """These are pickles while they travel, and plain in a loader's state, which may not hold pickles."""
    names = "random", "start", "states", "left"
    return {
        worker: each | {name: convert(each[name]) for name in names if each.get(name)}
        for worker, each in snapshots.items()
    }


def _check(given: Any) -> None:
    if not isinstance(given, Mapping) or given.get("format") != _FORMAT:
        raise ValueError(f"load_state_dict: {given!r:.60} is not from the state_dict of a {_FORMAT}")
    if (version := given.get("version")) != _VERSION:
        raise ValueError(
            f"load_state_dict: the state has version {version!r}, but this release reads only {_VERSION}; "
            "upgrade Headrace"
        )
    if missing := [key for key in _KEYS.split() if key not in given]:
        raise ValueError(f"load_state_dict: the state lacks {', '.join(missing)}; pass it whole")


def _end_saved_pass(sampler: Any, state: Any, had_ended: bool) -> None:
    """A sampler would go on with the pass that its state is from. One that had not ended may be endless."""
    sampler.load_state_dict(state)
    for _ in itertools.islice(sampler, None if had_ended else operator.length_hint(sampler)):
        pass


def _adapt_to_rank(state: dict[str, Any], shuffling: Shuffling) -> None:
    """Lightning gives every rank the state of rank 0. Only the place in the pass is common to all."""
    state["now"], state["sampler_left"] = shuffling.seeded_alike(state["now"]), None
    state["workers"] = {
        worker: {"batches": each["batches"]} for worker, each in state["workers"].items() if "batches" in each
    }
    if (saved := state["pass"]) is not None:
        saved["sampler"] = None
        saved["marks"] = {name: shuffling.seeded_alike(mark) for name, mark in saved["marks"].items()}
