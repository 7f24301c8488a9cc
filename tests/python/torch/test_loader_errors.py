"""Bad files under each `on_error`."""

import io
import random

import headrace as hr
import numpy as np
import pytest
import torch
from headrace.torch import DataLoader
from loader_support import FILES, Photos, Streamed, assert_right, augment, epoch, expected
from PIL import Image
from support import failing_late
from versions import since

pytestmark = pytest.mark.parametrize("workers", [0, 2])
JUNK, MISSING, LATE = 1, 6, 8


@pytest.fixture
def dataset(tmp_path):
    """Number `LATE` has a good header, so it fails only when pixels are made."""
    contents = dict(enumerate(FILES)) | {JUNK: b"no image", LATE: failing_late(FILES[LATE])}
    del contents[MISSING]
    for number, content in contents.items():
        (tmp_path / f"{number}.jpg").write_bytes(content)
    return Photos(files=[str(tmp_path / f"{number}.jpg") for number in range(12)])


def assert_reported_once(loader, dataset, caplog):
    bad = sorted(dataset.files[number] for number in (JUNK, MISSING, LATE))
    assert sorted(error.source for error in loader.failures) == bad
    assert all(isinstance(error, hr.DecodeError) and error.reason for error in loader.failures)
    assert [caplog.text.count(path) for path in bad] == [1, 1, 1]


def test_errors_keep_their_type_and_turn_and_the_next_batch_works(dataset, device, workers):
    order = [[0], [JUNK], [2], [MISSING], [3, LATE], [4]]
    batches = iter(DataLoader(dataset, batch_sampler=order, num_workers=workers, device=device))
    assert_right([next(batches)], [0])
    with pytest.raises(hr.DecodeError) as early:
        next(batches)
    assert early.value.source == dataset.files[JUNK]
    assert "no image" in early.value.reason
    assert_right([next(batches)], [2])
    with pytest.raises(FileNotFoundError, match=f"{MISSING}.jpg"):
        next(batches)
    with pytest.raises(hr.DecodeError) as late:
        next(batches)
    assert late.value.source == dataset.files[LATE]
    assert_right(batches, [4])


@pytest.mark.parametrize("kind", [lambda dataset: dataset, Streamed], ids=["map", "iterable"])
def test_zeros_keep_their_labels(dataset, device, workers, kind, caplog):
    loader = DataLoader(kind(dataset), 3, num_workers=workers, device=device, on_error="zeros")
    for _ in range(2):
        images, labels = epoch(loader)
        assert sorted(labels.tolist()) == list(range(12))
        bad = torch.isin(labels, torch.tensor([JUNK, MISSING, LATE]))
        assert not images[bad].any()
        assert torch.equal(images[~bad], expected(labels[~bad]))
    assert_reported_once(loader, dataset, caplog)


@pytest.mark.parametrize("kind", [lambda dataset: dataset, Streamed], ids=["map", "iterable"])
@pytest.mark.parametrize("batch_size", [1, 3])
def test_skip_replaces_sample_and_label(dataset, device, workers, kind, batch_size, caplog):
    loader = DataLoader(kind(dataset), batch_size, num_workers=workers, device=device, on_error="skip")
    for _ in range(2):
        batches = list(loader)
        assert [len(labels) for _, labels in batches] == [batch_size] * (12 // batch_size)
        images, labels = epoch(batches)
        assert set(labels.tolist()) == set(range(12)) - {JUNK, MISSING, LATE}
        assert torch.equal(images, expected(labels))
    assert_reported_once(loader, dataset, caplog)


def test_replacements_come_from_the_sampler(dataset, device, workers):
    loader = DataLoader(
        dataset, 2, sampler=[JUNK, MISSING, 4], num_workers=workers, device=device, on_error="skip"
    )
    assert_right(loader, [4, 4, 4])


def test_skip_covers_getitems_and_any_exception(device, workers):
    class Batched(Photos):
        def __getitems__(self, indices):
            if 2 in indices:
                raise ValueError("no label")
            return [self[index] for index in indices]

    loader = DataLoader(Batched(), 4, sampler=range(4), num_workers=workers, device=device, on_error="skip")
    assert_right(loader, [0, 1, 0, 3])
    assert [(error.source, error.reason) for error in loader.failures] == [
        ("dataset[2]", "ValueError: no label")
    ]


@pytest.mark.parametrize("kind", [lambda dataset: dataset, Streamed], ids=["map", "iterable"])
@pytest.mark.parametrize("good", [0, 2])
def test_nearly_all_bad_raises(device, workers, kind, good):
    dataset = kind(Photos(files=FILES[:good] + [b"no image"] * 40))
    with pytest.raises(RuntimeError, match=r"nearly all samples fail.*no image"):
        list(DataLoader(dataset, 8, num_workers=workers, device=device, on_error="skip"))


@pytest.mark.parametrize("on_error", ["raise", "zeros", "skip"])
def test_a_datasets_own_fallback_comes_first(dataset, device, workers, on_error):
    class Careful(Photos):
        def __getitem__(self, index):
            try:
                return dataset[index]
            except OSError:
                return super().__getitem__(index)

    loader = DataLoader(Careful(), 4, num_workers=workers, device=device, on_error=on_error)
    assert_right(loader, range(12))
    assert not loader.failures


@pytest.mark.parametrize("late", [0, 5, 15])
def test_a_batch_that_is_fetched_again_keeps_its_draws_and_its_worker_and_the_samplers_pace(
    device, workers, late
):
    class Drawing(Photos):
        def __getitem__(self, index):
            marks = [random.random(), np.random.rand(), torch.rand(()).item()]
            try:
                return super().__getitem__(index)[0], torch.tensor(marks)
            except OSError:
                return self.transform(hr.open_rgb(FILES[0])), torch.tensor(marks)

    class Counting:
        def __iter__(self):
            for self.count in range(8):
                yield [2 * self.count, 2 * self.count + 1]

    def run(files):
        for seeding in random.seed, np.random.seed, torch.manual_seed:
            seeding(0)
        sampler = Counting()
        loader = DataLoader(
            Drawing(augment(), files), batch_sampler=sampler, num_workers=workers, device=device
        )
        return [(images.tolist(), marks.tolist(), sampler.count) for images, marks in loader]

    files = FILES[:1] * 16
    assert run([*files[:late], failing_late(FILES[0]), *files[late + 1 :]]) == run(files)


@pytest.mark.parametrize("options", [{"in_order": False}, {"persistent_workers": True}], ids=str)
@since("torch", "2.6")
def test_late_failures_in_every_batch_are_skipped(device, workers, options):
    files = [failing_late(file) if number % 2 else file for number, file in enumerate(FILES)]
    options = options | {"num_workers": workers + 1, "on_error": "skip", "device": device}
    loader = DataLoader(Photos(files=files), 1, **options)
    next(iter(loader))
    images, labels = epoch(loader)
    assert (len(labels), set(labels.tolist())) == (12, set(range(0, 12, 2)))
    assert torch.equal(images, expected(labels))


def test_skip_reads_the_sampler_no_earlier_than_torch(dataset, device, workers):
    def pace(loader_class, dataset, **options):
        read = []
        sampler = (read.append(index) or index for index in range(12))
        return [len(read) for _ in loader_class(dataset, sampler=sampler, num_workers=workers, **options)]

    assert pace(DataLoader, dataset, on_error="skip", device=device) == pace(
        torch.utils.data.DataLoader, range(12)
    )


def test_a_stream_that_breaks_after_only_bad_files_names_one(dataset, workers):
    class Breaking(Streamed):
        def __iter__(self):
            yield self.photos[JUNK]
            raise KeyError("broken")

    batches = iter(
        DataLoader(Breaking(dataset), 2, num_workers=min(workers, 1), on_error="skip", device="cpu")
    )
    with pytest.raises(KeyError, match="broken"):
        next(batches)
    with pytest.raises(RuntimeError, match=f"nearly all samples fail.*{JUNK}.jpg"):
        next(batches)


def test_a_batch_of_spares_has_draws_of_its_own(device, workers):
    class Drawing(Photos):
        def __getitem__(self, index):
            return super().__getitem__(index)[0], random.random()

    dataset = Drawing(files=[FILES[0], b"no image", *FILES[:6]])
    _, numbers = epoch(DataLoader(dataset, num_workers=workers, device=device, on_error="skip"))
    assert len(numbers.unique()) == 8


@pytest.mark.filterwarnings("ignore:DataLoader.*pixels")
def test_a_fallback_for_a_late_failure_draws_as_with_pillow(device, workers):
    class Retrying(Photos):
        def __getitem__(self, index):
            try:
                return self.transform(self.files[index]), random.random()
            except OSError:
                return self[random.randrange(1, 8)]

    def numbers(loader_class, read, **options):
        torch.manual_seed(0)
        random.seed(0)
        dataset = Retrying(read, [failing_late(FILES[0]), *FILES[:1] * 7])
        return epoch(loader_class(dataset, 2, num_workers=workers, **options))[1].tolist()

    pillows = numbers(torch.utils.data.DataLoader, lambda file: np.array(Image.open(io.BytesIO(file))))
    assert numbers(DataLoader, lambda file: np.array(hr.open(file)), device=device) == pillows
    if not workers:  # A worker has gone on by the time that a lazy image fails.
        assert numbers(DataLoader, hr.open_rgb, device=device) == pillows
