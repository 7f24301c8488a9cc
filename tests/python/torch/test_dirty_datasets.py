"""Cut-off and damaged files, on each way from a dataset to pixels."""

import functools
import io
import time

import headrace as hr
import numpy as np
import pytest
import torch
from headrace import transforms as T
from headrace.compat.pil import Image as CompatImage
from headrace.torch import DataLoader, collate, to_device, wrap_dataset
from headrace.torch._depth import Depth, Hunger
from headrace.torch._tensors import Target
from loader_support import FILES, Photos, Streamed, assert_right, epoch, expected, fixed, unzip
from PIL import Image, ImageFile
from support import encode, failing_late, noise_photo
from torchvision.datasets import ImageFolder

PHOTO = noise_photo(64, 48)
THUMBNAIL = b"\xff\xe2" + (len(FILES[0]) + 2).to_bytes(2, "big") + FILES[0]
WHOLE = [
    encode(PHOTO),
    encode(PHOTO, progressive=True),
    b"\xff\xd8" + THUMBNAIL + encode(PHOTO)[2:],
    encode(PHOTO, "PNG"),
    encode(PHOTO, "WEBP"),
    encode(PHOTO, "BMP"),
]
CUT = [file[:-200] for file in WHOLE]
LATE = failing_late(FILES[1])

both_kinds = pytest.mark.parametrize("kind", [lambda dataset: dataset, Streamed], ids=["map", "iterable"])


class Opening(Photos):
    def __init__(self, opener, files):
        super().__init__(files=files)
        self.opener = opener

    def __getitem__(self, index):
        return self.transform(self.opener(io.BytesIO(self.files[index])).convert("RGB")), index


def pillow_reads(file):
    try:
        Image.open(io.BytesIO(file)).load()
    except OSError:
        return False
    return True


def test_pillow_refuses_the_bad_files():
    assert not any(map(pillow_reads, [*CUT, LATE]))


@both_kinds
def test_skip_replaces_cut_off_files_however_they_are_opened(device, kind):
    files = [FILES[0], *CUT, FILES[1]]
    datasets = [
        kind(Photos(files=files)),
        kind(Opening(CompatImage.open, files)),
        wrap_dataset(kind(Opening(lambda file: Image.open(file), files))),
    ]
    for workers, dataset in zip((1, 0, 0), datasets, strict=True):
        loader = DataLoader(dataset, 4, num_workers=workers, device=device, on_error="skip")
        images, labels = epoch(loader)
        assert (len(labels), set(labels.tolist())) == (8, {0, 7})
        assert torch.equal(images, expected(labels, files))
        assert len(loader.failures) == len(CUT)


def test_skip_keeps_what_pillow_reads(device, monkeypatch):
    odd = [file + b"\0trailer" for file in WHOLE] + [file[:-n] for file in WHOLE for n in (1, 2, 12)]
    for files in list(filter(pillow_reads, odd)), CUT[:4]:
        loader = DataLoader(Photos(files=files), 4, device=device, on_error="skip")
        assert_right(loader, range(len(files)), files)
        assert not loader.failures
        monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)


@both_kinds
@pytest.mark.parametrize("bad", [CUT[0], b"no image", LATE], ids=["cut", "junk", "late"])
def test_skip_replaces_a_clip_with_a_bad_frame(device, kind, bad):
    class Clips(Photos):
        def __getitem__(self, index):
            return self.transform(hr.Batch([FILES[index], self.files[index]])), index

    loader = DataLoader(kind(Clips(files=[FILES[0], bad])), 2, device=device, on_error="skip")
    clips, labels = epoch(loader)
    assert labels.tolist() == [0, 0]
    assert torch.equal(clips, expected([0] * 4).unflatten(0, (2, 2)))
    assert len(loader.failures) == 1


def test_skip_replaces_an_image_whose_mask_is_cut_off(device):
    plane = PHOTO.convert("L")

    class Masked(Photos):
        def __getitem__(self, index):
            return T.PILToTensor()(hr.open_rgb(WHOLE[0]), hr.Mask(hr.open(self.files[index]))), index

    mask = encode(plane, "PNG")
    (((_, masks), labels),) = DataLoader(Masked(files=[mask[:-200], mask]), 2, device=device, on_error="skip")
    assert labels.tolist() == [1, 1]
    np.testing.assert_array_equal(masks.cpu().reshape(2, 48, 64), [np.asarray(plane)] * 2)


@both_kinds
@pytest.mark.filterwarnings("ignore:DataLoader.*pixels")
@pytest.mark.parametrize(("on_error", "order"), [("zeros", [0, 1, 2, 3]), ("skip", [0, 0, 0, 0])])
def test_a_dataset_that_forces_pixels_goes_on(device, kind, on_error, order):
    dataset = Photos(lambda image: np.array(image.resize((8, 8))), [FILES[0], LATE, CUT[0], b"no image"])
    loader = DataLoader(kind(dataset), 4, device=device, on_error=on_error)
    images, labels = epoch(loader)
    assert labels.tolist() == order
    assert not images[labels != 0].any()
    np.testing.assert_array_equal(images[0], Image.open(io.BytesIO(FILES[0])).resize((8, 8)))
    assert len(loader.failures) == 3


@both_kinds
@pytest.mark.parametrize("bad", [b"no image", LATE], ids=["junk", "late"])
@pytest.mark.parametrize(
    "opener", [lambda file: fixed()(hr.open_rgb(file)), lambda file: fixed()(hr.Batch([file]))[0]]
)
def test_a_bad_file_that_collate_fn_opens(device, kind, bad, opener):
    def opening(samples):
        return collate([(opener(sample.pop("file")), sample["label"]) for sample in map(dict, samples)])

    samples = [{"file": file, "label": label} for label, file in enumerate([bad, *FILES[1:4]])]
    skipping = DataLoader(kind(samples), 2, collate_fn=opening, device=device, on_error="skip")
    assert_right(skipping, [1, 1, 2, 3])
    zeroing = DataLoader(kind(samples), 2, collate_fn=opening, device=device, on_error="zeros")
    images, _ = epoch(zeroing)
    assert torch.equal(images[1:], expected([1, 2, 3]))
    assert not images[0].any()
    assert len(skipping.failures) == len(zeroing.failures) == 1


@both_kinds
def test_skip_replaces_a_bad_image_that_was_opened_before_the_loader(device, kind):
    samples = [(fixed()(hr.open_rgb(file)), label) for label, file in enumerate([FILES[0], LATE, FILES[2]])]
    assert_right(DataLoader(kind(samples), 3, device=device, on_error="skip"), [0, 0, 2])


class Shuffling(Streamed):
    def __iter__(self):
        held = []
        for sample in super().__iter__():
            held.append(sample)
            if len(held) > 3:
                yield held.pop(1)
        yield from held


@pytest.mark.parametrize("bad", [b"no image", CUT[0], LATE], ids=["junk", "cut", "late"])
@pytest.mark.parametrize("place", [0, 5, 11])
@pytest.mark.filterwarnings("ignore:DataLoader.*pixels")
def test_skip_finds_the_bad_sample_behind_a_shuffle_buffer(device, bad, place):
    files = [*FILES[:place], bad, *FILES[place + 1 :]]
    ((images, labels),) = DataLoader(Shuffling(Photos(files=files)), 12, device=device, on_error="skip")
    assert (len(labels), set(labels.tolist())) == (12, set(range(12)) - {place})
    assert torch.equal(images.cpu(), expected(labels))

    computing = Shuffling(Photos(lambda image: np.array(image.resize((8, 8))), files))
    with pytest.raises(hr.DecodeError, match="cannot be skipped"):
        list(DataLoader(computing, 12, device=device, on_error="skip"))


@both_kinds
@pytest.mark.parametrize("file", [*CUT, LATE, b"no image"], ids=range(len(CUT) + 2))
def test_a_dataset_meets_pillows_exception_on_pillows_line(device, kind, file):
    class Careful(Photos):
        module = Image

        def __getitem__(self, index):
            line = "open"
            try:
                image = self.module.open(io.BytesIO(file))
                line = f"load of {image.size}"
                image.load()
            except Image.UnidentifiedImageError:
                return "unidentified"
            except Exception as error:
                return f"{line}: {isinstance(error, OSError)}"
            return "fine"

    class Edited(Careful):
        module = CompatImage

    for dataset in wrap_dataset(kind(Careful())), kind(Edited()):
        assert next(iter(DataLoader(dataset, device=device))) == [Careful()[0]] != ["fine"]


@pytest.mark.filterwarnings("ignore:DataLoader.*pixels")
def test_skip_never_gives_the_zeros_that_a_stream_has_cached(device):
    photos = Photos(lambda image: np.array(image.resize((8, 8))), [FILES[0], CUT[0], FILES[2]])

    class Caching(Streamed):
        def __iter__(self):
            return map(sample, range(3))

    sample = functools.cache(photos.__getitem__)
    loader = DataLoader(Caching(photos), 3, device=device, on_error="skip")
    assert epoch(loader)[1].tolist() == [0, 0, 2]
    with pytest.raises(hr.DecodeError, match="cannot be skipped"):
        list(loader)


def test_lack_of_memory_is_not_skipped(device):
    def short(image):
        raise MemoryError

    with pytest.raises(MemoryError):
        list(DataLoader(Photos(short), device=device, on_error="skip"))


@both_kinds
def test_nearly_all_failing_late_raises(device, kind):
    with pytest.raises(RuntimeError, match="nearly all samples fail"):
        list(DataLoader(kind(Photos(files=[LATE] * 20 + FILES[:1])), 8, device=device, on_error="skip"))


@pytest.mark.parametrize("mixer", [T.MixUp, T.CutMix])
def test_mixing_leaves_out_a_skipped_label_and_tells_of_one_that_stays(device, mixer, caplog):
    def mixed(bad, on_error):
        mix, photos = mixer(alpha=50, num_classes=4), Photos(files=[FILES[0], bad, *FILES[2:4]])
        options = {"device": device, "on_error": on_error, "seed": 0}
        return epoch(DataLoader(photos, 4, collate_fn=lambda s: mix(collate(s)), **options))

    for bad in CUT[0], LATE:
        images, shares = mixed(bad, "skip")
        assert images.flatten(1).any(1).all()
        assert not shares[:, 1].any()
    assert "label stays" not in caplog.text
    images, shares = mixed(LATE, "zeros")
    assert images.flatten(1).any(1).tolist() == [True, False, True, True]
    assert (shares[:, 1] > 0).tolist() == [False, True, True, False]
    assert caplog.text.count("its label stays, also where MixUp or CutMix") == 1


def test_other_loaders_can_ask_for_zeros(device):
    batch = collate([Photos(files=[FILES[0], LATE])[index] for index in range(2)])
    for make in (lambda: batch[0].to(device), lambda: to_device(batch, device)):
        with pytest.raises(hr.DecodeError, match="image 1"):
            make()
    images, _ = to_device(batch, device, on_error="zeros")
    assert [error.index for error in images.failures] == [1]
    assert torch.equal(images[:1].cpu(), expected([0]))
    assert not images[1].any()
    with pytest.raises(ValueError, match="DataLoader to skip"):
        to_device(batch, device, on_error="skip")


def test_a_companion_from_macos_is_named_as_such(device, tmp_path):
    (tmp_path / "cat").mkdir()
    (tmp_path / "cat/a.JPG").write_bytes(FILES[0])
    (tmp_path / "cat/._a.JPG").write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X" + bytes(100))
    dataset = ImageFolder(tmp_path, fixed(), loader=hr.open_rgb)
    with pytest.raises(hr.DecodeError, match=r"\._a\.JPG.*macOS"):
        list(DataLoader(dataset, 2, device=device))
    assert_right(DataLoader(dataset, 2, device=device, on_error="skip"), [0, 0])


def test_more_batches_fly_only_while_the_caller_waits_and_they_fit():
    def in_flight(waited, megabytes, may_grow=True):
        depth = Depth(may_grow)
        for _ in range(20):
            depth.note(waited, megabytes << 20)
        return depth.ahead + 1

    assert [in_flight(True, megabytes) for megabytes in (0, 100, 200, 2000)] == [8, 8, 5, 3]
    assert in_flight(False, 1) == in_flight(True, 1, may_grow=False) == 3


def test_a_caller_starves_if_it_waits_much_of_the_time_after_the_first_batches():
    def starved_at(waits, step):
        hunger, now = Hunger(), 0
        return [
            count for count, wait in enumerate(waits, 1) if hunger.starves(wait, now := now + step + wait)
        ]

    assert starved_at([1] * 50, step=1) == [32, 48]
    assert starved_at([1] * 50, step=4) == []
    assert starved_at([100] * 16 + [0] * 16 + [1] * 16 + [0] * 16, step=1) == [48]


@pytest.mark.parametrize(
    ("options", "on_host"), [({}, False), ({"progressive": True}, True), ({"format": "PNG"}, True)]
)
def test_only_waits_for_host_decoders_deepen_the_queue(monkeypatch, options, on_host):
    waits, fill = [], Target.fill
    monkeypatch.setattr(Depth, "note", lambda depth, waited, nbytes: waits.append(waited))
    monkeypatch.setattr(Target, "fill", lambda *arguments: time.sleep(0.05) or fill(*arguments))
    files = [FILES[0], encode(noise_photo(40, 40), **options)] * 4
    assert_right(DataLoader(Photos(files=files), 2, num_workers=1, device="cpu"), range(8), files)
    assert any(waits) == on_host


def with_a_nameless_chunk(png):
    """Pillow opens this file, and raises SyntaxError as it loads it."""
    start = png.index(b"IDAT") + 4
    return png[: start - 8] + (99).to_bytes(4, "big") + png[start - 4 : start + 99] + bytes(32)


@pytest.mark.parametrize("bad", [CUT[0], LATE, with_a_nameless_chunk(WHOLE[3])], ids=["cut", "late", "png"])
@pytest.mark.parametrize(("on_error", "order"), [("zeros", (0, 1)), ("skip", (0, 0))])
def test_a_bad_file_that_is_only_opened(device, bad, on_error, order):
    class Untouched(Photos):
        def __getitem__(self, index):
            return hr.open(self.files[index]), index

    def opening(samples):
        return unzip((hr.open(file), label) for file, label in samples)

    files, options = [WHOLE[0], bad], {"device": device, "on_error": on_error}
    pairs = [(file, label) for label, file in enumerate(files)]
    for loader in (
        DataLoader(Untouched(files=files), 2, collate_fn=unzip, **options),
        DataLoader(pairs, 2, collate_fn=opening, num_workers=1, **options),
        DataLoader(Streamed(pairs), 2, collate_fn=opening, **options),
    ):
        ((images, labels),) = loader
        assert labels == order
        np.testing.assert_array_equal(images[0].permute(1, 2, 0).cpu(), Image.open(io.BytesIO(WHOLE[0])))
        assert torch.equal(images[1], images[0]) if on_error == "skip" else not images[1].any()
        assert len(loader.failures) == 1


@pytest.mark.parametrize("batch_size", [1, 2])
def test_a_streams_replacement_is_not_changed_twice_by_collate_fn(device, batch_size):
    def shifting(samples):
        for _, target in samples:
            target["label"] += 10
        return collate([(image, target["label"] - 10) for image, target in samples])

    class Targets(Photos):
        def __getitem__(self, index):
            return super().__getitem__(index)[0], {"label": index}

    dataset = Streamed(Targets(files=[FILES[0], CUT[0], CUT[0], FILES[3]]))
    loader = DataLoader(dataset, batch_size, collate_fn=shifting, device=device, on_error="skip")
    assert_right(loader, [0, 0, 0, 3])
