"""An hr.Image behaves as the Pillow image that it stands for."""

import copy
import io
import subprocess
import sys

import headrace as hr
import numpy as np
import pytest
from checks import assert_computes_to, assert_same_image, jpeg, pillow
from headrace._runtime._forcing import on_forced
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFilter, ImageOps, ImageSequence, ImageStat
from support import encode, noise_photo


def tagged_jpeg():
    exif = Image.Exif()
    exif[0x0112] = 6
    return jpeg(120, 90, exif=exif, dpi=(200, 100), comment="hello", subsampling=1)


PHOTO = noise_photo(120, 90)
FILES = {
    "jpeg": tagged_jpeg(),
    "grey": jpeg(120, 90, mode="L"),
    "cmyk": jpeg(120, 90, mode="CMYK"),
    "rgba": encode(noise_photo(120, 90, mode="RGBA"), "PNG"),
    "palette": encode(PHOTO.quantize(40), "PNG", transparency=3),
    "colour key": encode(PHOTO, "PNG", transparency=PHOTO.getpixel((9, 9))),
    "bilevel": encode(PHOTO.convert("1"), "PNG"),
    "sixteen bits": encode(Image.fromarray(np.asarray(PHOTO)[..., 0].astype(np.uint16) * 3), "PNG"),
}


def in_place(change):
    def call(image):
        change(image)
        return image

    return call


def saved(format, **options):
    return lambda image: pillow(encode(image, format, **options))


def pasted_into_pillow(image):
    canvas = Image.new("RGB", (150, 100), "red")
    canvas.paste(image, (5, 6))
    return canvas


USES = {
    "nothing": lambda image: image,
    "array": lambda image: Image.fromarray(np.asarray(image)),
    "rgb": lambda image: image.convert("RGB"),
    "rgba": lambda image: image.convert("RGBA"),
    "default convert": lambda image: image.convert(),
    "hsv and back": lambda image: image.convert("RGB").convert("HSV").crop((1, 1, 50, 50)).convert("RGB"),
    "adaptive": lambda image: image.convert("RGB").convert("P", palette=Image.Palette.ADAPTIVE, colors=9),
    "colour matrix": lambda image: image.convert("RGB").convert("L", (0.5, 0.2, 0.1, 4)),
    "empty crop": lambda image: image.crop((5, 5, 5, 9)),
    "reducing gap": lambda image: image.convert("RGB").resize((10, 9), reducing_gap=1.5),
    "numpy size": lambda image: image.resize(np.array([31, 17]), Image.Resampling.NEAREST),
    "rotate": lambda image: image.rotate(33, expand=True),
    "quarter turn": lambda image: image.rotate(90, expand=True),
    "transform": lambda image: image.transform((50, 40), Image.Transform.AFFINE, (1, 0.2, 3, 0.1, 1, 2)),
    "reduce": lambda image: image.convert("RGB").reduce(3),
    "split": lambda image: image.split()[0],
    "filter": lambda image: image.convert("RGB").filter(ImageFilter.GaussianBlur(2)),
    "enhance": lambda image: ImageEnhance.Contrast(image.convert("RGB")).enhance(1.4),
    "equalize": lambda image: ImageOps.equalize(image.convert("RGB")),
    "fit": lambda image: ImageOps.fit(image, (30, 50)),
    "expand": lambda image: ImageOps.expand(image, 3),
    "chops": lambda image: ImageChops.difference(image.convert("L"), ImageOps.mirror(image.convert("L"))),
    "orient": ImageOps.exif_transpose,
    "orient in place": in_place(lambda image: ImageOps.exif_transpose(image, in_place=True)),
    "thumbnail": in_place(lambda image: image.thumbnail((14, 14), reducing_gap=None)),
    "draw": in_place(lambda image: ImageDraw.Draw(image).line((0, 0, 50, 40), fill=1, width=3)),
    "paste": in_place(lambda image: image.paste(PHOTO.convert("L").crop((0, 0, 9, 9)), (2, 3))),
    "pasted": pasted_into_pillow,
    "alpha": lambda image: in_place(lambda rgb: rgb.putalpha(90))(image.convert("RGB")),
    "new palette": lambda image: in_place(lambda grey: grey.putpalette(bytes(range(256)) * 3))(
        image.convert("L")
    ),
    "save": saved("TIFF"),
    "copy": copy.copy,
    "deep copy": copy.deepcopy,
}


@pytest.mark.parametrize("use", USES)
def test_foreign_code_gets_what_pillow_gives(use):
    def follow(image):
        return image.transpose(Image.Transpose.ROTATE_90).crop((1, 2, 8, 7))

    for data, start in [(data, start) for data in FILES.values() for start in (False, True)]:
        image, reference = hr.open(data), pillow(data)
        if start:
            image, reference = image.crop((3, 4, 110, 80)), reference.crop((3, 4, 110, 80))
        image, reference = USES[use](image), USES[use](reference)
        assert_same_image(follow(image), follow(reference))
        assert_same_image(image, reference)


@pytest.mark.parametrize("name", FILES)
def test_header(name):
    image, reference = hr.open(FILES[name]), pillow(FILES[name])
    with on_forced(lambda *_: pytest.fail("computed")):
        for attribute in ("size", "width", "height", "mode", "format", "info", "has_transparency_data"):
            assert getattr(image, attribute) == getattr(reference, attribute)
        assert dict(image.getexif()) == dict(reference.getexif())
        assert image.copy().format is None
        assert isinstance(image, hr.Image)
        assert isinstance(image, Image.Image)


def test_every_kind_of_source(tmp_path, device):
    import torch

    data = jpeg()
    path = tmp_path / "фото 1.jpg"
    path.write_bytes(data)
    array = np.frombuffer(data, np.uint8).copy()
    changing, read_before = bytearray(data), io.BytesIO(data)
    read_before.read(5)
    with path.open("rb") as file:
        sources = [
            path,
            str(path),
            data,
            changing,
            memoryview(data),
            array,
            torch.from_numpy(array),
            file,
            read_before,
        ]
        images = [function(source) for source in sources for function in (hr.open, hr.open_rgb)]
    changing[:], array[:] = bytes(len(data)), 0
    path.unlink()
    assert images[0].filename == str(path)
    assert_computes_to(images, [pillow(data)] * len(images), device)


@pytest.mark.parametrize("name", FILES)
def test_open_rgb(name):
    assert_same_image(hr.open_rgb(FILES[name]), pillow(FILES[name]).convert("RGB"))


def test_from_array_copies(device):
    import torch

    pixels = np.array(noise_photo(20, 10, mode="RGBA"))
    arrays = [pixels, pixels[..., 0], pixels[..., :2], pixels[::-1, ::2, :3]]
    expected = [Image.fromarray(array.copy()) for array in arrays] + [Image.fromarray(pixels.copy())]
    tensor = torch.from_numpy(pixels).to(device)
    images = [hr.from_array(array) for array in [*arrays, tensor]]
    pixels[:] = 0
    tensor.zero_()
    assert [image.mode for image in images] == [image.mode for image in expected]
    assert_computes_to(images, expected, device)
    assert_same_image(images[-1], expected[-1])


def test_changes_reach_later_operations_and_no_earlier_ones(device):
    data = jpeg()
    image, reference = hr.open(data), pillow(data)
    images, expected = [], []
    for value, results in [(image, images), (reference, expected)]:
        results += [value.copy(), value.crop((0, 0, 9, 9))]
        access, draw = value.load(), ImageDraw.Draw(value)
        results.append(value.resize((20, 20)))
        access[1, 1] = (1, 2, 3)
        results += [value.crop((0, 0, 9, 9)), value.copy()]
        draw.rectangle((0, 0, 5, 5), fill="blue")
        results += [value.convert("L"), value]
    assert_computes_to(images, expected, device)


def test_info_is_inherited_and_not_shared():
    image = hr.open(FILES["jpeg"])
    before = image.copy()
    image.info["mine"] = 1
    after = image.resize((5, 5))
    after.info["more"] = 2
    assert before.info == pillow(FILES["jpeg"]).info
    assert image.info == {**before.info, "mine": 1}
    assert after.info == {**before.info, "mine": 1, "more": 2}


@pytest.mark.parametrize("change", [lambda im: im.thumbnail((14, 14)), lambda im: im.draft("L", (60, 45))])
def test_draft_decodes_at_pillows_reduced_size(change):
    image, reference = hr.open(FILES["jpeg"]), pillow(FILES["jpeg"])
    assert change(image) == change(reference)
    assert_same_image(image, reference)
    assert image.copy().matrix @ (120, 90, 1) == pytest.approx((*reference.size, 1))


def test_saving_can_keep_the_files_tables():
    image, reference = hr.open(FILES["jpeg"]), pillow(FILES["jpeg"])
    assert image.quantization == reference.quantization
    assert encode(image, quality="keep") == encode(reference, quality="keep")


def test_frames():
    data = encode(PHOTO, "GIF", save_all=True, append_images=[noise_photo(120, 90, seed) for seed in (1, 2)])
    assert hr.open(data).n_frames == 3
    frames = [ImageSequence.all_frames(image) for image in (hr.open(data), pillow(data))]
    for frame, expected in zip(*frames, strict=True):
        assert_same_image(frame, expected)


def test_with_and_close():
    with hr.open(FILES["jpeg"]) as image:
        derived = image.convert("RGB")
    image.close()
    for use in (image.load, image.copy, lambda: image.resize((3, 3)), lambda: hr.stack([image])):
        with pytest.raises(ValueError, match="closed image"):
            use()
    assert_same_image(derived, pillow(FILES["jpeg"]))


def test_equality():
    data = FILES["jpeg"]
    assert hr.open(data) == hr.open_rgb(data) == pillow(data).copy() == hr.open(data)
    assert hr.open(data) != hr.open(data).transpose(hr.Transpose.ROTATE_180)
    assert hr.open(data) != data


def foreign_transforms():
    import timm.data
    import torch
    from torchvision import transforms as v1
    from torchvision.transforms import v2

    for library in (v1, v2):
        steps = [
            library.RandomResizedCrop(32),
            library.RandomHorizontalFlip(),
            library.ColorJitter(0.3, 0.3, 0.3, 0.1),
        ]
        steps += [library.RandAugment(), library.Pad(2, padding_mode="reflect"), library.PILToTensor()]
        yield library.Compose(steps)
    yield v2.Compose([v2.Resize(40), v2.CenterCrop(48), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    yield timm.data.create_transform(32, is_training=True, auto_augment="rand-m9-mstd0.5", re_prob=0.5)


def test_other_libraries_transforms():
    import random

    import torch

    for transform in foreign_transforms():
        for seed in range(8):
            results = []
            for image in (hr.open_rgb(FILES["jpeg"]), pillow(FILES["jpeg"]).convert("RGB")):
                for set_seed in (torch.manual_seed, random.seed, np.random.seed):
                    set_seed(seed)
                results.append(transform(image))
            assert torch.equal(*results)


def test_the_hook_names_the_line_that_computes():
    calls = []
    with on_forced(lambda *place: calls.append(place)):
        image = hr.open(FILES["grey"]).convert("RGB").resize((9, 9)).crop((1, 1, 5, 5)).transpose(0).copy()
        hr.stack([image, hr.open_rgb(FILES["palette"]).resize((4, 4))], device="cpu")
        assert not calls
        ImageStat.Stat(image), (line := sys._getframe().f_lineno)
        np.asarray(image)
    np.asarray(hr.open(FILES["grey"]))
    assert calls == [(__file__, line)]


def test_import_loads_no_framework():
    code = "import sys, headrace; assert not {'torch', 'dask', 'distributed'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
