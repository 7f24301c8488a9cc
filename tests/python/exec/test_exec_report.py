"""The report, `strict`, `verify`, and when tracing stops."""

import contextlib
import itertools
import pickle
import random
import sys
import traceback
from collections import Counter

import numpy as np
import pytest
import torch
from exec_support import FILES, Photos, Streamed, augment, lazy_batches, needs_pixels
from headrace._exec import _pacing, _report
from headrace._exec._tally import Tally
from headrace._lazy._tensor import Lazy
from headrace._runtime import _forcing
from headrace.torch import DataLoader as OurLoader
from headrace.torch import wrap_dataset
from parity import assert_same, assert_same_batches, batches_of, installed
from PIL import ImageEnhance
from support import encode, noise_photo
from torch.utils.data import DataLoader

LINE = f"exec_support.py:{needs_pixels.__code__.co_firstlineno + 1}"


def report_of(dataset, workers=0, **options):
    with installed(**options) as tally:
        list(DataLoader(dataset, 4, num_workers=workers))
    return list(_report.lines(tally))


@pytest.mark.parametrize("workers", [0, 2])
def test_the_report_names_the_line_the_call_and_its_count(workers):
    def sometimes(image):
        return needs_pixels(image) if image.width < 49 else augment()(image)

    first, second = report_of(Photos(sometimes), workers)
    assert first == "9 of 12 images stayed lazy (75%)"
    assert second.endswith(f"{LINE}: Image.entropy needed the pixels of 3")


@pytest.mark.parametrize(
    ("step", "call"),
    [
        (lambda image: torch.unique(augment()(image)).sum(), "unique"),
        (lambda image: len(pickle.dumps(image)), "pickling"),
        pytest.param(
            lambda image: ImageEnhance.Sharpness(image.convert("CMYK")).image.width,
            "Sharpness",
            marks=pytest.mark.skipif(sys.version_info < (3, 11), reason="code does not know its class"),
        ),
    ],
)
def test_the_report_names_the_call_and_not_its_wrapper(step, call):
    assert report_of(Photos(step))[1].endswith(f": {call} needed the pixels of 12")


def test_files_of_other_formats_are_counted_even_if_strict():
    files = [*FILES[:11], encode(noise_photo(40, 30), "BMP")]
    first, second = report_of(Photos(files=files), strict=True)
    assert first == "11 of 12 images stayed lazy (91%)"
    assert "opened 1 that were damaged, or not JPEG, PNG or WebP" in second


def test_the_report_says_where_rounding_would_help():
    def rounds(image):
        return augment()(image) if _forcing.may_round() else needs_pixels(image)

    assert report_of(Photos(rounds))[1].endswith("of 12; --allow-rounding would keep them lazy")
    assert report_of(Photos(rounds), allow_rounding=True) == ["12 of 12 images stayed lazy (100%)"]


def test_a_loader_without_images_is_not_mentioned_even_if_strict():
    samples = [(torch.rand(16, 32), torch.rand(100, 3), torch.arange(9), "text")] * 8
    assert report_of(samples, strict=True) == []


def test_images_from_another_decoder_are_noticed():
    samples = [np.zeros((32, 32, 3), np.uint8)] * 8
    assert report_of(samples)[1] == "  8 samples held images that never passed through Headrace"
    assert "12 samples held" in report_of(Photos(lambda image: samples[image.width % 8]))[1]
    with pytest.raises(RuntimeError, match="never passed through Headrace"):
        report_of(samples, strict=True)
    with pytest.raises(RuntimeError, match="never passed through Headrace"):
        list(OurLoader(wrap_dataset(samples), 4, strict=True, device="cpu"))


def test_an_iterator_that_is_not_torchs_is_left_alone_and_noticed():
    class Own(torch.utils.data.dataloader._SingleProcessDataLoaderIter):
        def _next_data(self):
            return super()._next_data()[0]

    with installed() as tally:
        assert [type(images) for images in Own(DataLoader(Photos(), 6))] == [torch.Tensor] * 2
    assert tally.unseen
    with installed(strict=True), pytest.raises(RuntimeError, match="Own is not torch's"):
        next(Own(DataLoader(Photos(), 6)))


@pytest.mark.parametrize("workers", [0, 1])
def test_a_dataset_cannot_swallow_stricts_error(workers):
    def swallowing(image):
        with contextlib.suppress(BaseException):
            needs_pixels(image)
        return 0

    with pytest.raises(RuntimeError, match=f"{LINE} needs an image's pixels") as caught:
        report_of(Photos(swallowing), workers, strict=True)
    assert "image.entropy()" in "".join(traceback.format_exception(caught.value))
    traceback.clear_frames(caught.tb)  # Otherwise the worker lives until the next collection.


def test_tracing_stops_where_nothing_stays_lazy_and_resumes(device, monkeypatch):
    class Changing(Photos):
        def __getitem__(self, index):
            return (needs_pixels if index < 30 else self.transform)(self.open(index))

    monkeypatch.setattr(_pacing, "_TRIAL_SAMPLES", 8)
    monkeypatch.setattr(_pacing._Race, "_is_in_doubt", lambda race: False)  # The clock must not decide.
    tally = assert_same_batches(lambda: Changing(length=70), device, workers=[0], strict=False, batch_size=1)
    assert (tally.forced.total(), tally.untraced, tally.lazy) == (8, 55, 7)


@pytest.mark.parametrize(
    ("traced_seconds", "forced", "resumes"), [(0.5, 32, True), (2, 32, False), (2, 0, False)]
)
def test_where_tracing_may_not_pay_the_faster_way_is_taken(traced_seconds, forced, resumes, monkeypatch):
    monkeypatch.setattr(_pacing, "_SURE_SECONDS", 0.01)
    pacer = _pacing.Pacer(is_strict=False)
    mode, modes = pacer.mode(is_shared=False), []
    for _ in range(12):
        modes.append(mode.value)
        traced = Tally(64, traced_seconds, lazy=64 - forced, forced=Counter({"line": forced}))
        pacer.note_fetch(traced if mode.value == _pacing.Mode.LAZY else Tally(64, 1, untraced=64), True)
    lazy, paused = _pacing.Mode.LAZY, _pacing.Mode.PAUSED
    assert modes == [lazy] * 4 + [paused] * 4 + [lazy if resumes else paused] * 4
    assert pacer.has_given_up() != resumes


def test_workers_make_the_pixels_once_the_script_reads_them_on_the_cpu():
    with installed(strict=True) as tally, lazy_batches():
        kinds = []
        for images, _ in DataLoader(Photos(length=40), 2, num_workers=1):
            kinds.append(isinstance(images, Lazy))
            images.std()
    assert [kind for kind, _ in itertools.groupby(kinds)] == [True, False]
    assert tally.read_on_host.total() == 2 * sum(kinds) <= 20
    assert "test_exec_report.py" in list(_report.lines(tally))[1]


class Counting(Photos):
    """Has all that a second run of a fetch would disturb."""

    def __init__(self, path):
        super().__init__()
        self.calls, self.own, self.file = 0, random.Random(0), open(path, "rb", buffering=0)  # noqa: SIM115

    def __getitem__(self, index):
        self.calls += 1
        return super().__getitem__(index), self.calls, self.own.random(), self.file.read(1)

    def __del__(self):
        self.file.close()


@pytest.mark.parametrize(("workers", "is_stream"), [(0, False), (1, False), (2, True)])
def test_verify_says_equal_and_changes_nothing(workers, is_stream, device, capsys):
    make = Streamed if is_stream else lambda: Counting(__file__)
    expected = batches_of(make, device, workers)
    with installed(verify=2), lazy_batches():
        made = batches_of(make, device, workers)
    assert_same(list(made), list(expected), "batches")
    assert "first 2 batches of the loader at" in (said := capsys.readouterr().err)
    assert "are equal" in said


def test_verify_finds_a_difference_and_a_dataset_that_never_repeats(capsys):
    def tells(image):
        tensor = augment()(image)
        return tensor + 0.5 * isinstance(tensor, Lazy)

    report_of(Photos(tells), verify=2)
    assert "DIFFERS from the original: batch[0] differs in 3,072 of 3,072" in capsys.readouterr().err
    report_of(Photos(lambda image: (augment()(image), np.random.default_rng().random())), verify=2)
    assert "two runs without Headrace differ too" in capsys.readouterr().err
