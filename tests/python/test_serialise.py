"""Pickles are small, faithful, and open in every later release."""

import base64
import pickle
import zlib

import headrace as hr
import numpy as np
import pytest
import torch
from checks import assert_computes_to, assert_same_image, jpeg, nchw, pillow
from headrace import transforms
from headrace._forcing import on_forced
from support import encode, noise_photo
from torchvision.transforms import v2

DATA = jpeg(300, 200, comment="hello")


def round_trip(value):
    return pickle.loads(pickle.dumps(value))


def chain(image):
    return image.crop((-2, 1, 13, 11)).resize((9, 7), hr.Resampling.LANCZOS).transpose(hr.Transpose.ROTATE_90)


def test_a_lazy_image_stays_lazy_and_small(device):
    image = hr.open(DATA).resize((2000, 1500)).convert("L")
    with on_forced(lambda *_: pytest.fail("computed")):
        stored = pickle.dumps(image)
        assert_computes_to([pickle.loads(stored)], [pillow(DATA).resize((2000, 1500)).convert("L")], device)
    assert len(stored) < len(DATA) + 1000


@pytest.mark.parametrize("computed", [False, True])
@pytest.mark.parametrize(
    "data",
    [
        DATA,
        encode(noise_photo(20, 20).quantize(9), "PNG", transparency=2),
        encode(noise_photo(20, 20).convert("1"), "PNG"),
        encode(noise_photo(20, 20).convert("F"), "TIFF"),
    ],
    ids=["jpeg", "palette", "bilevel", "float"],
)
def test_images(data, computed):
    image, expected = chain(hr.open(data)), chain(pillow(data))
    if computed:
        for each in (image, expected):
            each.paste(1, (0, 0, 3, 3))
            each.info["mine"] = [1]
    restored = round_trip(image)
    assert isinstance(restored, hr.Image)
    assert np.array_equal(restored.matrix, image.matrix)
    assert_same_image(restored.convert("RGBA"), expected.copy().convert("RGBA"))
    assert_same_image(restored, expected)
    assert round_trip(hr.open(data)).format == pillow(data).format


def test_a_batch_keeps_its_nesting_and_errors_and_stores_a_shared_file_once(device):
    image = hr.open(DATA)
    stored = pickle.dumps(hr.Batch([[image, image], [image, b"bad"]]).resize((5, 4)))
    assert len(stored) < len(DATA) + 2000
    tensor = hr.stack(pickle.loads(stored), device=device, on_error="zeros")
    assert tensor.shape == (2, 2, 3, 4, 5)
    assert [error.index for error in tensor.failures] == [3]
    assert np.array_equal(tensor.numpy()[0], nchw([pillow(DATA).resize((5, 4))] * 2))


def golden_values(data):
    """What GOLDEN holds, beside `data`. It has every kind of source and operation of format 1."""
    picture = hr.from_array(pillow(data).convert("RGBA").crop((0, 0, 3, 2)))
    palette = hr.from_array(pillow(data).convert("L").crop((0, 0, 3, 2)).convert("P"))
    return {
        "image": chain(hr.open(data)).convert("L"),
        "alpha": picture.resize((5, 4)),
        "palette": palette.transpose(hr.Transpose.ROTATE_180),
        "tensor": to_floats(transforms)(hr.open(data)),
        "batch": hr.Batch([[data, b"bad"]]).crop((1, 2, 6, 6)),
    }


def to_floats(library):
    steps = [library.ToImage(), library.ToDtype(torch.float32, scale=True), library.Normalize([0.5], [0.25])]
    return library.Compose(steps)


def test_a_pickle_of_the_first_release_opens(device):
    data, values = pickle.loads(zlib.decompress(base64.b64decode(GOLDEN)))
    assert values.keys() == golden_values(data).keys()
    source = pillow(data)
    alpha = source.convert("RGBA").crop((0, 0, 3, 2)).resize((5, 4))
    assert_computes_to([values["image"], values["alpha"]], [chain(source).convert("L"), alpha], device)
    palette = source.convert("L").crop((0, 0, 3, 2)).convert("P").transpose(hr.Transpose.ROTATE_180)
    assert_same_image(values["palette"].convert("RGB"), palette.convert("RGB"))
    assert torch.equal(values["tensor"], to_floats(v2)(source))
    tensor = hr.stack(values["batch"], device=device, on_error="zeros")
    assert np.array_equal(tensor.numpy()[0, :1], nchw([source.crop((1, 2, 6, 6))]))
    assert [error.index for error in tensor.failures] == [1]


# Never replace this; a new format adds its own.
GOLDEN = """
eNprYJnKyssABk6JjAwM/2/8f8Ag4OXm6cbACOQyMoDEbjM4Mwhw8/DxcAnw8fIJCQoIS2hISYiJSRgqq8pqWBnb2lgaW5g7eMT4ObiEu5pb
BOQGhscnpWek2/kWVhakVMSkpieDDGEUFBKSEJXQl5LST3aycEomGfw/wCDIwcDDIMDMqMTAJMjILMj4/wiDKNipyICFFSgsL8DAxMTEyIoQ
ZmRiYGYRZBVSNGxcCFQggq6NgRkoKiPIwMjCjCzDDNQozKIUyPr/FgMPUIZJkFmQwZ5hdWvHFLtbB2wPF+18tJrDjc+9bzLnqTtfL25N4luy
auZap5jJ9+MTfz4uFju5766L1SbDt1NKH/2/OaV2ikYPa2ZuYnrqlB7+jNTElKLE5FS9eKgIZ3xpXkFmcnZO6pTJU7wZQYrZk/PzSlLzSqb0
8CGUJ+cXAVWz+OWngBRqNk5xAnqOwSPIiXEizLNQDALwMEhkhHkJFEoMKgz//v//DxLjB2IuBuwAHBjMDAoMnECaHclYCChwZGBQcASrYQJL
sjCAaGZmsMUskAiBKB1NXbROXUk9LJl5aflT/HrYCxJzUktKUoFMttzEkqLMChArLb8IyJniV9o2JWhKD2tiTkFG4pQMVnBKy2DP4AKmJOcZ
oGRUgiUZscDYElABJmhSYmZASlZs0NiGJxtWqFZmlNBwcAAR8GQD0sUIVaRb8/W/Wd2D/56tu//blt/471J59H9Iw+L/U5IyeEE5giUrLTNt
ii8jYw8PiBVfllpUnJmfB8wv3oxtwDwEFizNyyyZ4s0AVZKSmlecWVIJVVKaweeXwe+XIQAJhww+tBAIA4WAHZYQYIKx2dBCgBU5BEBZgBkl
nxSVVBYWlUPdnyEBdHqGJMQpGdLeDBkycGf1MAe5O01xgoYVIyMjMJExMzOzsLCwsrKysbGxs7NzcHBwcnJycXFxc3Pz8PDw8vLy8fHx8/ML
CAgICgLzgJCwsLCIiIioqKiYmJi4uLiEhISkpKSUlJS0tLSMjIysrKycnJy8vLyCgoKioqKSkpKysrKKioqqqqqampq6urqGhoampqaWlpa2
traOjo6urq6enp6+vr6BgYGhoaGRkZGxsbGJiYmpqamZmZm5ubmFhYWlpaWVlZW1tbWNjY2tra2dnZ29vb2Dg4Ojo6OTk5Ozs7OLi4urq6ub
m5u7u7uHh4enp6eXl5e3t7ePj4+vr6+fn5+/v39AQEBgYGBQUFBwcHBISEhoaGhYWFh4eHhERERkZGRUVFR0dHRMTExsbGxcXFx8fHxCQkJi
YmJSUhIw66akpKSmpqalpaWnp2dkZGRmZmZlZWVnZ+fk5OTm5ubl5eXn5xcUFBQWFhYVFRUXF5eUlJSWlpaVlZWXl1dUVFRWVlZVVVVXV9fU
1NTW1tbV1dXX1zc0NDQ2NjY1NTU3N7e0tLS2tra1tbW3t3d0dHR2dnZ1dXV3d/f09PT29vb19fX390+YMGHixImTJk2aPHnylClTpk6dOm3a
tOnTp8+YMWPmzJmzZs2aPXv2nDlz5s6dO2/evPnz5y9YsGDhwoWLFi1avHjxkiVLli5dumzZsuXLl69YsWLlypWrVq1avXr1mjVr1q5du27d
uvXr12/YsGHjxo2bNm3avHnzli1btm7dum3btu3bt+/YsWPnzp27du3avXv3nj179u7du2/fvv379x84cODgwYOHDh06fPjwkSNHjh49euzY
sePHj584ceLkyZOnTp06ffr0mTNnzp49e+7cufPnz1+4cOHixYuXLl26fPnylStXrl69eu3atevXr9+4cePmzZu3bt26ffv2nTt37t69e+/e
vfv37z948ODhw4ePHj16/PjxkydPnj59+uzZs+fPn7948eLly5evXr16/fr1mzdv3r59++7du/fv33/48OHjx4+fPn36/Pnzly9fvn79+u3b
t+/fv//48ePnz5+/fv36/fv3nz9//v79++8fqFqaAswciDzawwasA4vzi6b0iCJqwZzEqsp4qHgGC6jCBOdfp4eMkLqwkOi6kAlWazGC6zgW
sDJwwcQB5DQ2NFiD6zNOYHEGBPZIGAga7JCw/WhdR6+6DlKHJSWWJGegtKUgItAEwdHD6gTmQ5pJgtBm0hz0Eh3KRmqtoCURBgYBsEomaCIC
qWICNYlsjBWSKktSi+20gZy8/BKFRIUioFsSk3JSFcDNOmuFzBKF4pLEopJihfLMkgyFJPWkxBR1ZiYcpjKiVZajSYkuSQlYzugBAK3TwrY=
"""
