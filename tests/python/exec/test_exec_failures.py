"""Damaged files, exceptions, and code that refuses a lazy value."""

import contextlib
import random
import sys

import numpy as np
import PIL.ImageFile
import pytest
import torch
from exec_support import FILES, Photos, Streamed, augment, delivery, true_arrays_only  # noqa: F401
from parity import assert_same, assert_same_batches, installed, seen
from support import encode, failing_late, noise_photo
from torch.utils.data import DataLoader

PNG = encode(noise_photo(40, 40), "PNG")
DAMAGED = [FILES[0][:700], b"", b"no image", failing_late(FILES[1]), PNG[:100] + bytes(50) + PNG[150:]]
MIXED = [*DAMAGED, encode(noise_photo(40, 40), "BMP"), PNG, *FILES[:3]]


def outcomes(dataset, device, **options):
    """Each batch, or its exception. Torch's iterator goes on after one."""
    torch.manual_seed(0)
    batches, results = iter(DataLoader(dataset, **options)), []
    while True:
        try:
            results.append(seen(next(batches), device))
        except StopIteration:
            return results
        except Exception as error:
            results.append([type(error), str(error).splitlines()[-1].split(" at 0x")[0], error.__context__])


@pytest.mark.usefixtures("delivery")
@pytest.mark.parametrize(("workers", "loads_truncated"), [(0, False), (0, True), (1, False)])
def test_damaged_files_give_pillows_exceptions_or_pixels(workers, loads_truncated, device, monkeypatch):
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", loads_truncated)
    expected = outcomes(Photos(files=MIXED), device, num_workers=workers)
    assert expected[1][0] is PIL.UnidentifiedImageError
    with installed() as tally:
        assert_same(outcomes(Photos(files=MIXED), device, num_workers=workers), expected, "outcomes")
    assert tally.lazy == 4


class Forgiving(Photos):
    def __getitem__(self, index):
        while True:
            with contextlib.suppress(Exception):
                return super().__getitem__(index)
            index = random.randrange(len(self))


def test_a_dataset_that_skips_damaged_files_skips_the_same(device):
    assert_same_batches(lambda: Forgiving(files=[*DAMAGED, *FILES]), device, workers=[0, 1])


def test_images_that_do_not_stack_raise_torchs_exception(device):
    dataset = Photos(lambda image: augment().transforms[2](image))
    expected = outcomes(dataset, device, batch_size=6)
    with installed():
        assert outcomes(dataset, device, batch_size=6) == expected
    assert expected[0][0] is RuntimeError


def test_a_dataset_without_images_that_raises_runs_once():
    class Flaky(Photos):
        calls = 0

        def __getitem__(self, index):
            self.calls += 1
            raise ValueError

    dataset = Flaky()
    with installed(), pytest.raises(ValueError):  # noqa: PT011
        next(iter(DataLoader(dataset)))
    assert dataset.calls == 1


class Noisy:
    """Draws from every kind of generator, and then calls code that refuses a lazy array."""

    def __init__(self):
        self.own = np.random.default_rng(1), random.Random(2), torch.Generator().manual_seed(3)

    def __call__(self, image):
        draws = [self.own[0].random(), self.own[1].random(), torch.rand((), generator=self.own[2]).item()]
        draws += [random.random(), np.random.random(), torch.rand(()).item()]
        return true_arrays_only(np.array(image.resize((16, 16)))), draws


class Reshuffling(Streamed):
    def __init__(self):
        super().__init__(Photos(Noisy()))
        self.epoch, self.order = 0, list(range(6))

    def __iter__(self):
        self.epoch += 1
        random.Random(self.epoch).shuffle(self.order)
        while self.order and self.epoch == 2:
            yield self.photos[self.order.pop()]
        yield from map(self.photos.__getitem__, self.order)


class Keeping(Photos):
    def __init__(self):
        super().__init__()
        self.kept = {}

    def __getitem__(self, index):
        if index not in self.kept:
            self.kept[index] = np.array(self.open(index).resize((16, 16))), index
        return true_arrays_only(self.kept[index][0])


@pytest.mark.parametrize(
    "make",
    [
        lambda: Photos(Noisy()),
        Reshuffling,
        Keeping,
        pytest.param(
            lambda: Forgiving(Noisy()),
            marks=pytest.mark.skipif(sys.version_info < (3, 12), reason="needs sys.monitoring"),
        ),
    ],
    ids=["map", "stream", "cache", "caught"],
)
def test_a_fetch_that_refuses_a_lazy_value_runs_again(make, device):
    tally = assert_same_batches(make, device, workers=[0, 1], strict=False, epochs=1 + (make is Reshuffling))
    ((line, error, _),) = tally.refused
    assert (line, error) == (f"{true_arrays_only.__code__.co_filename}:{RAISES}", "TypeError")
    with installed(strict=True), pytest.raises(RuntimeError, match=f"{RAISES} raises TypeError for a lazy"):
        list(DataLoader(make()))


RAISES = true_arrays_only.__code__.co_firstlineno + 3


def test_an_exception_that_is_caught_either_way_costs_one_batch(device):
    def tolerant(image):
        array = np.array(image.resize((16, 16)))
        try:
            int("no number")
        except ValueError:
            return array

    tally = assert_same_batches(lambda: Photos(tolerant), device, workers=[0])
    assert not tally.refused
    assert tally.lazy >= 8
