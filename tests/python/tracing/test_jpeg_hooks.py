"""JPEG compression in a Dataset stays lazy, and whoever looks at the file gets the real bytes."""

import copy
import gc
import io
import pickle
import random
import sys

import headrace as hr
import pytest
from headrace._runtime import _forcing
from headrace._tracing import tracing
from parity import assert_same_batches
from PIL import Image, JpegImagePlugin
from support import encode, noise_photo

PHOTO = noise_photo(45, 38)
FILE = encode(PHOTO, quality=98, comment=b"kept")


def saved(**options):
    file = io.BytesIO()
    Image.open(io.BytesIO(FILE)).resize((40, 30)).save(file, "jpeg", **options)
    return file


def both_ways(code):
    """Its results with Pillow alone and traced, and how often tracing made pixels."""
    wanted, forced = code(), []
    with _forcing.on_forced(lambda *line: forced.append(line)), tracing():
        made = code()
    assert made == wanted
    return len(forced)


class Photos:
    def __init__(self, transform):
        self.transform = transform

    def __len__(self):
        return 8

    def __getitem__(self, index):
        return self.transform(Image.open(io.BytesIO(FILE)).convert("RGB"))


def degrade(image):
    options = {"quality": random.randint(1, 100), "subsampling": random.randint(-1, 2)}
    with io.BytesIO() as file:
        for mode in "RGB", random.choice(["L", "RGB"]):
            file.seek(0)
            file.truncate()
            image.convert(mode).save(file, format="JPEG", progressive=random.random() < 0.5, **options)
            file.seek(0)
            image = Image.open(file)
            image.load()
            image = image.crop((1, 1, 41, 35))
    return image.convert("RGB")


def test_pillow_and_torchvision_stay_lazy(device):
    from torchvision.transforms import v2

    steps = [v2.JPEG((5, 95)), degrade, v2.ToImage(), v2.JPEG((5, 95)), lambda x: x[1:2], v2.JPEG(40)]
    assert_same_batches(lambda: Photos(v2.Compose(steps)), device)


@pytest.mark.parametrize(
    "look",
    [
        lambda file: file.getvalue(),
        lambda file: bytes(file.getbuffer()),
        lambda file: (file.tell(), file.read()),
        lambda file: (file.seek(0), file.read()),
        lambda file: (file.seek(-9, 2), file.read()),
        lambda file: (file.seek(0), list(file)),
        lambda file: (file.seek(0), next(file)),
        lambda file: (file.seek(0), io.BufferedReader(file).read()),
        lambda file: (file.write(b"more"), file.getvalue()),
        lambda file: (file.truncate(99), file.getvalue()),
        lambda file: (file.truncate(0), file.tell()),
        lambda file: copy.copy(file).getvalue(),
        lambda file: pickle.loads(pickle.dumps(file)).getvalue(),
        lambda file: sys.getsizeof(file) > 600,
        lambda file: (PHOTO.save(file, "PNG"), file.getvalue()),
        lambda file: hr.open(file).size,
        lambda file: Image.open(file, formats=["JPEG"]).size,
        lambda file: Image.open(file).quantization,
        lambda file: (lambda image: (image.draft("L", (9, 9)), image.tobytes()))(Image.open(file)),
        lambda file: encode(Image.open(file), quality="keep"),
    ],
)
def test_whoever_looks_gets_the_real_bytes(look):
    assert both_ways(lambda: look(saved(quality=40))) > 0


def test_what_needs_no_bytes_makes_none():
    def code():
        file = saved(optimize=True, progressive=True)
        file.flush()
        image = Image.open(file)
        facts = image.format, image.mode, image.size, image.info, hasattr(image, "shape"), file.closed
        classes = isinstance(image, JpegImagePlugin.JpegImageFile), isinstance(file, io.BytesIO)
        file.close()
        with pytest.raises(ValueError, match="closed file"):
            file.getvalue()
        return facts, classes, file.closed, type(file)

    assert both_ways(code) == 0
    gc.collect()


def test_the_file_holds_the_image_as_it_was():
    def code():
        image, file = Image.open(io.BytesIO(FILE)).convert("RGB"), io.BytesIO()
        image.save(file, "JPEG")
        image.paste("red", (0, 0, 20, 20))
        image.info["comment"] = b"later"
        return Image.open(file).tobytes(), file.getvalue()

    both_ways(code)


def test_code_that_goes_around_the_methods_fails():
    with tracing(), pytest.raises(ValueError, match="closed file"):
        io.BytesIO.getvalue(saved())


@pytest.mark.parametrize("options", [{"dpi": (9, 9)}, {"quality": "web_low"}, {"keep_rgb": True}])
def test_other_options_are_left_to_pillow(options):
    assert both_ways(lambda: Image.open(saved(**options)).tobytes()) > 0
