"""Bad files under each `on_error`."""

import headrace as hr
import pytest
import torch
from headrace.torch import DataLoader
from loader_support import FILES, Photos, Streamed, assert_right, epoch, expected
from support import failing_late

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
    assert (late.value.source, late.value.index) == (dataset.files[LATE], 1)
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
        assert set(labels.tolist()) == set(range(12)) - {JUNK, MISSING}
        assert not images[labels == LATE].any()
        assert torch.equal(images[labels != LATE], expected(labels[labels != LATE]))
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


@pytest.mark.parametrize("on_error", ["zeros", "skip"])
def test_a_datasets_own_fallback_comes_first(dataset, device, workers, on_error):
    class Careful(Photos):
        def __getitem__(self, index):
            try:
                return dataset[index]
            except OSError:
                return super().__getitem__(index)

    loader = DataLoader(Careful(), 4, sampler=range(8), num_workers=workers, device=device, on_error=on_error)
    assert_right(loader, range(8))
    assert not loader.failures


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
