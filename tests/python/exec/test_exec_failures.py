"""Damaged files, exceptions, and code that refuses a lazy value."""

import contextlib
import io
import itertools
import pickle
import random
import sys
from collections import deque

import numpy as np
import PIL.Image
import PIL.ImageFile
import pytest
import torch
from exec_support import FILES, Photos, Streamed, augment, delivery, observer, true_arrays_only  # noqa: F401
from parity import assert_same, assert_same_batches, installed, seen
from support import encode, failing_late, noise_photo
from torch.utils.data import DataLoader
from torchvision.transforms.functional import to_tensor
from torchvision.transforms.v2.functional import to_image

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


def true_tensors_only(image):
    """As code that compares addresses may, in a way that cannot be foreseen."""
    tensor, kinds = augment()(image), {torch.Tensor: "tensor"}
    return kinds[type(tensor)], tensor


class Reshuffling(Streamed):
    def __init__(self):
        super().__init__(Photos(true_tensors_only))
        self.epoch, self.order = 0, list(range(6))

    def __iter__(self):
        self.epoch += 1
        random.Random(self.epoch).shuffle(self.order)
        while self.order and self.epoch == 2:
            yield self.photos[self.order.pop()]
        yield from map(self.photos.__getitem__, self.order)


def test_a_stream_that_fails_in_its_first_batch_starts_again(device):
    assert assert_same_batches(Reshuffling, device, workers=[0, 1], strict=False, epochs=2).refused


class Remembering(Photos):
    """What it gives depends on its earlier calls."""

    def __init__(self):
        super().__init__(Noisy())
        self.calls, self.recent, self.offsets = 0, deque(maxlen=3), dict.fromkeys(range(-3000, 0))

    def __getitem__(self, index):
        self.calls += 1
        self.recent.append(index)
        if index not in self.offsets:
            self.offsets[index] = random.random()
        return *super().__getitem__(index), self.calls, sum(self.recent), self.offsets[index]


class Keeping(Photos):
    def __init__(self):
        super().__init__()
        self.kept = {}

    def __getitem__(self, index):
        if index not in self.kept:
            self.kept[index] = np.array(self.open(index).resize((16, 16))), index
        return true_arrays_only(self.kept[index][0])


@pytest.mark.usefixtures("observer")
@pytest.mark.parametrize(
    "make",
    [lambda: Photos(Noisy()), Remembering, Keeping, lambda: Forgiving(Noisy())],
    ids=["map", "state", "cache", "caught"],
)
def test_a_fetch_that_refuses_a_lazy_value_runs_again(make, device):
    tally = assert_same_batches(make, device, workers=[0, 1], strict=False)
    ((line, error, _),) = tally.refused
    assert (line, error) == (f"{true_arrays_only.__code__.co_filename}:{RAISES}", "TypeError")
    with installed(strict=True), pytest.raises(RuntimeError, match=f"{RAISES} raises TypeError for a lazy"):
        list(DataLoader(make()))


RAISES = true_arrays_only.__code__.co_firstlineno + 2


@pytest.mark.usefixtures("observer")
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


class Skipping(Streamed):
    """As WebDataset's handlers do. Only its later samples meet the code that refuses."""

    def __iter__(self):
        for index in range(len(self.photos)):
            array = np.array(self.photos.open(index).resize((16, 16)))
            with contextlib.suppress(TypeError):
                yield true_arrays_only(array) if index > 5 else array


class Cycling(Photos):
    def __init__(self):
        super().__init__(Noisy())
        self.turns = itertools.cycle(range(5))

    def __getitem__(self, index):
        return super().__getitem__(next(self.turns))


@pytest.mark.parametrize("make", [Skipping, Cycling])
def test_a_dataset_that_cannot_be_rewound_gets_real_arrays_unless_strict(make, device):
    assert not assert_same_batches(make, device, workers=[0], strict=False).refused
    with installed(strict=True), pytest.raises((RuntimeError, TypeError)):
        list(DataLoader(make()))


def test_a_debugger_keeps_its_trace_function(device, monkeypatch):
    monkeypatch.setattr("headrace._exec._observing._tool", lambda: None)
    earlier, debugger = sys.gettrace(), lambda *event: None
    sys.settrace(debugger)
    try:
        assert_same_batches(lambda: Forgiving(Noisy()), device, workers=[0], strict=False)
        assert sys.gettrace() is debugger
    finally:
        sys.settrace(earlier)


def asks_for_types(image):
    image = image.resize((16, 16))
    array, sample, tensor = np.array(image), {"image": np.array(image)}, augment()(image)
    view = array[:8]
    if type(array) is np.ndarray:
        array[0] = 7
    answers = [type(sample["image"]) in (list, np.ndarray)]
    answers.append(type(tensor) == torch.Tensor)  # noqa: E721
    other = np.array(image)
    answers.append(issubclass(type(other), np.ndarray))
    answers.append(type(image) is not PIL.Image.Image)
    return view, sample, tensor, answers


@pytest.mark.usefixtures("observer")
@pytest.mark.parametrize(
    "make", [Photos, lambda transform: Streamed(Photos(transform))], ids=["map", "stream"]
)
def test_a_line_that_asks_for_a_type_gets_the_real_value(make, device):
    tally = assert_same_batches(lambda: make(asks_for_types), device, workers=[0], strict=False)
    assert make is not Photos or {reason.call for reason in tally.forced} == {"a test of type"}
    assert not tally.refused


def test_a_type_in_a_message_needs_no_pixels(device):
    def checked(image):
        array = np.array(image.resize((16, 16)))
        problem = None if isinstance(array, np.ndarray) and array.ndim == 3 else f"got {type(array)}"
        return array, problem is None

    assert_same_batches(lambda: Photos(checked), device, workers=[0])


def test_pandas_takes_no_array_for_a_scalar(device):
    pandas = pytest.importorskip("pandas")
    dataset = Photos(lambda image: pandas.isna(np.array(image.resize((16, 16)))))
    assert_same_batches(lambda: dataset, device, workers=[0], strict=False)


def test_an_opened_webp_in_a_batch_keeps_what_was_done_to_it(device):
    class Thumbnails(Photos):
        def __getitem__(self, index):
            image = PIL.Image.open(io.BytesIO(self.files[index]))
            image.thumbnail((20, 20))
            return image

    files = [encode(noise_photo(40, 30), "WEBP")]
    assert_same_batches(lambda: Thumbnails(files=files), device, workers=[0], strict=False, collate_fn=list)


@pytest.mark.usefixtures("delivery")
@pytest.mark.parametrize("collate_fn", [None, list])
def test_grey_tensors_have_torchs_strides(collate_fn, device):
    dataset = Photos(lambda image: to_tensor(image.convert("L").resize((16, 12))))
    assert_same_batches(lambda: dataset, device, workers=[0, 1], collate_fn=collate_fn)


def through_a_cache(value):
    stored = pickle.dumps(value)
    assert b"headrace" not in stored
    return pickle.loads(stored)


@pytest.mark.parametrize("step", [lambda image: image, PIL.Image.Image.copy, to_tensor, np.array, to_image])
def test_what_a_dataset_pickles_holds_pixels_and_needs_no_headrace(step, device):
    class Caching(Photos):
        def __getitem__(self, index):
            value = through_a_cache(step(PIL.Image.open(io.BytesIO(self.files[index]))))
            return type(value).__name__, np.array(value.numpy() if torch.is_tensor(value) else value)

    tally = assert_same_batches(Caching, device, workers=[0], strict=False, batch_size=1)
    assert not tally.refused


@pytest.mark.usefixtures("delivery")
def test_so_does_a_batch_that_the_script_pickles(device):
    assert_same_batches(
        lambda workers: map(through_a_cache, DataLoader(Photos(), 4, num_workers=workers)),
        device,
        workers=[0, 1],
    )
