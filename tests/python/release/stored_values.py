"""The values in stored/values-0.1.0.zip, each beside its pixels. Running this file under 0.1.0 wrote them."""

import functools
import io
import pickle
import zipfile
from pathlib import Path

import headrace as hr
import numpy as np
import PIL.Image
from headrace import transforms as T
from headrace.compat import pil
from headrace.torch import collate, wrap_dataset
from support import encode, noise_photo
from torchvision import tv_tensors

ARCHIVE = Path(__file__).with_name("stored") / "values-0.1.0.zip"
PHOTO = noise_photo(24, 16)
JPEG, PNG = encode(PHOTO), encode(PHOTO.quantize(5), "PNG")


def images():
    drawn_on = hr.open_rgb(JPEG)
    drawn_on.putpixel((1, 1), (9, 9, 9))
    return {
        "file": hr.open(JPEG),
        "chain": hr.open_rgb(JPEG).rotate(20).crop((1, 2, 20, 15)).resize((9, 7)).convert("L"),
        "palette": hr.open(PNG),
        "webp": hr.open_rgb(encode(PHOTO, "WEBP")),
        "bitmap": hr.open(encode(PHOTO, "BMP")),
        "drawn-on": drawn_on,
        "blended": pil.Image.blend(hr.open_rgb(JPEG), hr.open_rgb(PNG), 0.3),
        "clips": hr.Batch([[JPEG, PNG], [PNG, JPEG]]).resize((8, 8)),
    }


def tensors():
    picture = T.Normalize([0.5] * 3, [0.2] * 3)(T.ToTensor()(hr.open_rgb(JPEG)))
    return {
        "tensor": hr.stack([hr.open_rgb(JPEG)], device="cpu", dtype="float16"),
        "lazy": picture,
        "lazy-batch": collate([picture, picture]),
        "tv-image": T.ToImage()(hr.open_rgb(JPEG)),
        "mask": hr.Mask(hr.open(PNG)),
    }


def callables():
    """Each takes a file. Pickle stores them by name, as it does in a user's Dataset."""
    fill = {hr.Mask: 7, tv_tensors.Mask: 7, "others": 3}
    steps = [T.Resize(12), T.Pad(2, fill=fill), T.RandomApply([T.RandomInvert(1)], 1), T.ToTensor()]
    return {
        "open": hr.open,
        "open-rgb": hr.open_rgb,
        "compose": T.Compose([hr.open_rgb, hr.from_array, *steps]),
        "function": T.Compose([hr.open_rgb, functools.partial(T.functional.center_crop, output_size=8)]),
        "compat": T.Compose([io.BytesIO, pil.Image.open, pil.ImageOps.invert]),
        "stack": T.Compose([functools.partial(np.full, 1, dtype=object), hr.Batch]),
        "label": T.Compose([hr.open, T.Grayscale(), hr.Mask]),
    }


def others():
    names = [hr.Image, hr.stack, hr.compute, hr.seed, hr.trace, hr.launch, hr.Process, collate, wrap_dataset]
    return {"names": names, "error": hr.DecodeError("a.jpg", "it is cut off", 3)}


def pixels_of(value):
    if isinstance(value, T.Transform) or value is hr.open or value is hr.open_rgb:
        value = value(JPEG)
    if isinstance(value, hr.Batch):
        value = hr.stack(value, device="cpu")
    if isinstance(value, PIL.Image.Image):
        return np.array(value.convert("RGB") if value.mode == "P" else value)
    return np.array(value.numpy())


if __name__ == "__main__":
    with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in (images() | tensors() | callables()).items():
            archive.writestr(f"{name}.pickle", pickle.dumps(value, 4))
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, pixels_of(value))
        archive.writestr("others.pickle", pickle.dumps(others(), 4))
