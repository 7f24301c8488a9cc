"""A loader that resumes from a state gives what the saved one went on to give."""

import io
import multiprocessing
import os
import random
import signal
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from headrace.torch import DataLoader, wrap_dataset
from loader_support import FILES, Photos, Streamed, augment
from test_frameworks import lightning  # noqa: F401
from torch.utils.data import DistributedSampler, IterableDataset, RandomSampler, get_worker_info

STORED = Path(__file__).parents[1] / "release" / "stored" / "loader-state-1.zip"


class Noisy(Photos):
    """Draws through Headrace's transforms and from each global generator."""

    def __init__(self, uses_torch=True, log=None):
        super().__init__(augment())
        self.uses_torch, self.log = uses_torch, log

    def __getitem__(self, index):
        if self.log is not None:
            with open(self.log, "a") as file:
                print(index, file=file)
        noise = random.random() + np.random.rand() + (torch.rand(()).item() if self.uses_torch else 0)
        return *super().__getitem__(index), noise


def seed_all(seed):
    for set_seed in random.seed, np.random.seed, torch.manual_seed:
        set_seed(seed)


def stored(state):
    torch.save(state, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def plain(batch):
    return [part.tolist() for part in batch]


def train(loader, epochs, sets_epoch=False, draws=False):
    """The epoch, batch and state of each step. With `draws`, the loop uses torch's generator too."""
    for epoch in epochs:
        if sets_epoch:
            loader.sampler.set_epoch(epoch)
        for batch in loader:
            if draws:
                torch.rand(())
            yield epoch, plain(batch), loader.state_dict()


def assert_resumes(make, stops, **options):
    """The loop goes on in the saved epoch. It saves again after one step, and resumes from that too."""
    seed_all(1)
    steps = list(train(make(), range(3), **options))
    for stop in stops:
        state = steps[stop][2]
        for done in stop, stop + 1:
            seed_all(2)
            (loader := make()).load_state_dict(stored(state))
            rest = list(train(loader, range(steps[done][0], 3), **options))
            assert [step[:2] for step in rest] == [step[:2] for step in steps[done + 1 :]]
            state = rest[0][2]


def loader_of(dataset, batch_size=2, **options):
    return DataLoader(dataset, batch_size, device="cpu", **options)


@pytest.mark.parametrize("draws", [False, True])
@pytest.mark.parametrize("uses_torch", [False, True])
@pytest.mark.parametrize("seed", [None, 3])
def test_without_workers(seed, uses_torch, draws):
    assert_resumes(lambda: loader_of(Noisy(uses_torch), shuffle=True, seed=seed), [0, 10], draws=draws)


@pytest.mark.parametrize("persistent", [False, True])
def test_with_workers(persistent):
    options = {"shuffle": True, "num_workers": 2, "persistent_workers": persistent}
    assert_resumes(lambda: loader_of(Noisy(), **options), [11 if persistent else 12], draws=True)


def test_skipped_samples_are_not_fetched_and_the_workers_may_change(tmp_path):
    def make(workers, log=None):
        return loader_of(Noisy(log=log), shuffle=True, seed=3, num_workers=workers)

    batches = iter(first := make(0))
    for _ in range(3):
        next(batches)
    state, rest = first.state_dict(), list(map(plain, batches))
    (second := make(2, tmp_path / "log")).load_state_dict(state)
    second.load_state_dict(stored(second.state_dict()))
    assert list(map(plain, second)) == rest
    fetched = sorted(map(int, (tmp_path / "log").read_text().split()))
    assert fetched == sorted(index for batch in rest for index in batch[1])


class OwnGenerator:
    def __init__(self):
        self.generator, self.epoch = np.random.default_rng(), 0

    def __iter__(self):
        self.epoch += 1
        return iter(np.roll(self.generator.permutation(12), self.epoch).tolist())


class OwnState:
    """Its order comes from a counter that only `state_dict` shows."""

    def __init__(self):
        self.state = {"round": 0, "given": 0}

    def __iter__(self):
        for index in random.Random(self.state["round"]).sample(range(12), 12)[self.state["given"] :]:
            self.state["given"] += 1
            yield index
        self.state = {"round": self.state["round"] + 1, "given": 0}

    def state_dict(self):
        return self.state

    def load_state_dict(self, state):
        self.state = dict(state)


@pytest.mark.parametrize(
    "sampler",
    [OwnGenerator, OwnState, lambda: RandomSampler(range(12), True, generator=torch.Generator())],
)
def test_samplers_with_a_state(sampler):
    assert_resumes(lambda: loader_of(Noisy(), 5, sampler=sampler(), seed=3), [4])


def test_a_sampler_whose_indices_another_holds_back():
    class Sorting:
        def __init__(self):
            self.sampler = OwnState()

        def __iter__(self):
            return iter(np.sort(list(self.sampler)).reshape(-1, 4).tolist())

    assert_resumes(lambda: loader_of(Noisy(), 1, batch_sampler=Sorting()), [0])


def test_with_bad_files(device):
    (dataset := Noisy()).files = [b"<html>", *FILES[1:7], FILES[7][:700], *FILES[8:]]
    assert_resumes(lambda: DataLoader(dataset, 4, True, on_error="skip", device=device), [3])


def sharded(rank=0, **options):
    return loader_of(dataset := Noisy(), sampler=DistributedSampler(dataset, 2, rank), **options)


def test_a_loop_that_sets_the_saved_epoch_again_gets_only_its_rest():
    assert_resumes(lambda: sharded(seed=3), [1, 4], sets_epoch=True)


def test_every_rank_resumes_from_the_state_of_rank_0():
    seed_all(0)
    state = list(train(sharded(0, seed=3), range(2), sets_epoch=True))[3][2]
    rest = [step[1] for step in train(sharded(1, seed=3), range(2), sets_epoch=True)][4:]
    seed_all(1)
    (loader := sharded(1, seed=3)).load_state_dict(state)
    iter(loader)  # A pass that is not used, as frameworks start them.
    assert list(map(plain, loader)) == rest
    assert torch.initial_seed() == 1


def test_after_an_epoch_comes_the_next():
    seed_all(1)
    list(loader := loader_of(Noisy(), shuffle=True))
    state, following = loader.state_dict(), list(map(plain, loader))
    (loader := loader_of(Noisy(), shuffle=True)).load_state_dict(state)
    iter(loader)
    assert list(map(plain, loader)) == following


class Positioned(IterableDataset):
    """A stream in the order of `OwnState`."""

    def __init__(self, photos):
        self.photos, self.order = photos, OwnState()

    def __iter__(self):
        worker = get_worker_info()
        return (self.photos[n] for n in self.order if not worker or n % worker.num_workers == worker.id)

    def state_dict(self):
        return self.order.state_dict()

    def load_state_dict(self, state):
        self.order = OwnState()
        self.order.load_state_dict(state)


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("kind", [Streamed, Positioned])
def test_streams(kind, workers):
    options = {"num_workers": workers, "persistent_workers": workers > 0}
    # The step after the stop is a short batch, for which a stream has come to its end.
    assert_resumes(lambda: loader_of(wrap_dataset(kind(Noisy())), 5, **options), [5 if workers else 4])


@pytest.mark.parametrize("kind", ["sampler", "stream"])
def test_a_state_between_passes_keeps_their_count(kind):
    def make():
        return loader_of(Noisy(), sampler=OwnState()) if kind == "sampler" else loader_of(Positioned(Noisy()))

    list(loader := make())
    states, batches = [loader.state_dict()], iter(loader)
    states.append(loader.state_dict())
    following = list(map(plain, batches))
    for state in states:
        (loader := make()).load_state_dict(stored(state))
        assert list(map(plain, loader)) == following


def test_a_stream_of_hugging_face_starts_its_next_pass_at_the_start():
    datasets = pytest.importorskip("datasets")

    def make():
        return loader_of(datasets.Dataset.from_dict({"n": range(6)}).to_iterable_dataset(2))

    next(iter(loader := make()))
    (second := make()).load_state_dict(stored(loader.state_dict()))
    assert [batch["n"].tolist() for batch in [*second, *second]] == [[2, 3], [4, 5], [0, 1], [2, 3], [4, 5]]


def test_a_stream_with_a_state_is_not_read_again(tmp_path):
    next(iter(loader := loader_of(Positioned(Noisy()), 8)))
    (second := loader_of(Positioned(Noisy(log=tmp_path / "log")), 8)).load_state_dict(loader.state_dict())
    list(second)
    assert list(map(int, (tmp_path / "log").read_text().split())) == list(OwnState())[8:]


def test_a_state_that_does_not_fit():
    next(iter(loader := loader_of(Noisy())))
    other = loader_of(Noisy(), 3)
    with pytest.warns(UserWarning, match="its epoch starts again"):
        other.load_state_dict(loader.state_dict())
    assert [index for batch in other for index in batch[1].tolist()] == [*range(12)]
    with pytest.raises(ValueError, match="is not from the state_dict"):
        other.load_state_dict({"_num_yielded": 3})
    with pytest.raises(ValueError, match="has version 2"):
        other.load_state_dict(loader.state_dict() | {"version": 2})
    with pytest.raises(ValueError, match="lacks rank"):
        other.load_state_dict({"format": "headrace.torch.DataLoader", "version": 1})


def test_a_state_of_version_1_opens():
    """It was saved after 2 batches of the first pass below."""
    with zipfile.ZipFile(STORED) as archive:
        state = torch.load(io.BytesIO(archive.read("state.pt")), weights_only=True)
    seed_all(1)
    whole = list(map(plain, loader_of(Photos(augment()), shuffle=True, num_workers=2)))
    seed_all(2)
    (loader := loader_of(Photos(augment()), shuffle=True, num_workers=2)).load_state_dict(state)
    assert list(map(plain, loader)) == whole[2:]


@pytest.mark.parametrize(
    ("make", "stop", "options"),
    [
        (lambda: loader_of(Noisy(), 4, shuffle=True, num_workers=2), 4, {}),
        (lambda: loader_of(Noisy(), 4, shuffle=True), 3, {}),
        (lambda: loader_of(Noisy(), 4, shuffle=True), 2, {"limit_train_batches": 2}),
        (lambda: loader_of(Streamed(Noisy()), 3, seed=3), 5, {}),
    ],
    ids=["inside an epoch", "after its last batch", "at its limit", "a stream, which Lightning reads ahead"],
)
def test_lightning_goes_on_after_it_was_killed(lightning, tmp_path, make, stop, options):  # noqa: F811
    from lightning.pytorch.callbacks import LambdaCallback, ModelCheckpoint

    def run(seed, stop=None, checkpoint=None):
        def note(trainer, model, batch, number):
            if trainer.global_step == stop:
                os.kill(os.getpid(), signal.SIGKILL)
            seen.append((trainer.current_epoch, number, plain(batch)))

        seen, callbacks = [], [LambdaCallback(on_train_batch_start=note)]
        if stop:
            callbacks.append(ModelCheckpoint(tmp_path, "last", every_n_train_steps=stop))
        trainer, model = lightning(
            "cpu", max_epochs=3, callbacks=callbacks, enable_checkpointing=bool(stop), **options
        )
        seed_all(seed)
        # Neither autograd's threads nor CUDA survive a fork.
        with (
            mock.patch.object(torch.Tensor, "backward"),
            mock.patch("torch.cuda.is_available", return_value=False),
        ):
            trainer.fit(model, make(), ckpt_path=checkpoint)
        return seen

    whole = run(1)
    assert len(whole) > stop
    (killed := multiprocessing.get_context("fork").Process(target=run, args=(1, stop))).start()
    killed.join()
    assert killed.exitcode == -signal.SIGKILL
    assert run(2, checkpoint=tmp_path / "last.ckpt") == whole[stop:]
