"""Pickles are small, faithful, and open in every later release."""

import base64
import pickle
import zlib

import headrace as hr
import numpy as np
import pytest
import torch
from chains import steps
from checks import assert_computes_to, assert_same_image, jpeg, nchw, pillow
from headrace import _core, transforms
from headrace._cli.replay import replay
from headrace._runtime._forcing import on_forced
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


def golden_nodes():
    """What GOLDEN_AUGMENTATIONS holds, each beside the checksum of its replay: one use of every operation."""
    source = hr.from_array(noise_photo(6, 5))._content
    floats = source.cast("float32")
    nodes = {name: step() for name, step in steps(np.random.default_rng(1), source, [source]).items()}
    return nodes | {"mix": floats.mix(floats.transpose(0), 0.3)}


def test_a_pickle_of_every_augmentation_opens(device):
    names, batch, checksums = pickle.loads(zlib.decompress(base64.b64decode(GOLDEN_AUGMENTATIONS)))
    results = _core.compute(batch, device, None, None, "HWC", "raise")
    for name, node, result, checksum in zip(names, batch.nodes(), results, checksums, strict=True):
        assert zlib.crc32(result.numpy().tobytes()) == zlib.crc32(replay(node).tobytes()) == checksum, name
    assert set(names) <= golden_nodes().keys()


# Never replace these; a new format adds its own.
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

GOLDEN_AUGMENTATIONS = """
eNqdVglYU1cWfiEEwr7LJlbEAAEBwQVBIGETG6QiiJSChBfyJIGQQPISkYrgPsQoVaKMa4VqqYoWih9CSw2risWNxVhANmEsRVRwio6xTd/L
gsEZOvPN/b6bd8/2n3PuPed8KdA+2mQAKNZmsasIzxFAXAbIThOLtFO5nCyxSA/mgmxeFocHISwoh7lFLNLhcmAQRmgdcMsWJhs9QDkwxIbF
IoMsiMvLglJhpgBhG3MhHjMXorIhEDmh4jQuk05VW5kqqFkWRmkgn8djgmwqjcXnikW6iDSTj/rCQVwQjcFU8aVuZcIMKpvDRFl6IJ2uPuOy
QB6qrp0Kog51lBEgQKkcNpIawtKncZlpDJgN8XhiER5hIwmiqvo8EOZzQZjJYSOQPAbIzVLqYBl81AlyBTDEVYDheRwWqDwqfNMgFmerWGQI
8mHOe0A8lM0HWUrvLA4ng8pHrlNbmReOxoLYdAQ7k5kjhkTGDAikc8FUyJOayuGiaYSAcCpDXCwm7hSHROsBwNqYEEwPTvlQGGQvUh4BTxUN
fKZioDo6yNZS0Vj0RxtYPEOot3JNhSBUKAAEI5sXquKbKiAxHxpgEBwdNfERQuBRQlslQR1icSqJ2hawB9YpbFDBx3vKiQaSJyThYBiQ4Dkm
+Yg5Qf52Ak9W0SS1fElNDhwLT0uwc0WIghoiXxNk++T5Fb2TTJJofYSNQ8dqSF7f1cbW2l0mNeZeimD80UKqrGp3tn7+CymRyqxa3dP1v4Eq
130SMMc6cRxdbSo5njwn6Hwg6f+OtLr21yWpEp4k/csbRYn7c0hzOlmAuNCMXMF0AMJmmCPygySDa1cDm7sZgSGvXILqsiJI/Q++vv5hWpi5
PKBg6lecC8xWdvqHPv+W1Zj/BmaF1JdaIb3aMhAFxRqrBOrC+Xu4PWkmF2PAcqaetWagVcJ5wJJZta31H/xqJvkXRv9+G/+0v3TVvaImQGFk
jYShL3UKuNPeHghoCLXVFraqzDRRFZa6SEvMtBEWacbZhaZeDWQAOEuelR1Os5n0EUJ8pjgIq2xSJaFtq9I3UasZaKpZaBKGCLFNrWaEQMhV
ic7yqRZsA/5CgK7daoEZOmMcP4zDHOU6aXAx76FUBEZjUBFUg0QxsJw/BLNUTBtAmYurioFiJNr0kmZewE4zW/TWFcXlromMPjzKsEHskT4O
WrZsGQmj8Vg6CktA4U5PcenojQKKJzNSRWSqytlcccFoLGj1omWFVgmKjYaCzhR0BKD9g3YpOhoBYKFqeqMT2QXZRGS7IdtjVil8ltmZsaN+
xyneiaaADrnhTbnVJ3nSTfuad5bvqxvyGX9tKZe7e10Y9rtyH6r6or0xSj4x//kvNiZdzwg9UmpjkUQa/KJfV/4Qix15affzQPzPhZWtkfIL
7vJ75kr8OAL96Z5zVsuf/V5ccOS1c+ireRY4739YN4SXDJpE9d+KELwT5d/ctmJ71NcvHKQlZjJgRasEdvOa7ncSW9O7D9TplxpE9kkPCusi
bj0rjB9eYzvVUcfLW0jUihbHEPFRbzwT7mY4mjvsefROTmEkX3AIK/qOFaVz+stShzKYerXrxsP7T5Ju35o4VS3qbv0e1/XrTRo9M6hpkX53
5uS1oLMb9j85HzwQo1fCx3L9kxMXT5s4BujxV1l5nstNc2pdR1jT44YFfAtlt0tcfn9xx0RyNITq6P9p1TYtaRJuWAzHsHeR0wUVbqfbdgne
LJBxj91omMrvNZry7ScEjBQe2Gnc+aBa65IZdmT8StBKdtMWr/y2guPFA5ubjbzPDDofktan3fGoO5/YfeLtUvotSe5g6aBlwtCGVZddXvb4
nhi7SLbI6ztkZCD1qacPHqjOXx9pcS/nENHkjJae6xpPn5Rxp9b7mC9Sjj18OR11Psm2j+wvi6wVNf/A9H/8tHt+h0juTSCuNbPemHO50Ma3
OYVS9c2qS1+dvLL8Uae5zd1eifVb2qLq6Ti6zWjJT39zzjK9qw+Fcz+vzI75NMLWcPT2Xmx7zxJflv/C+OLMk2PHks6YjtBw4To9e5Lz/nic
VuHtIeNF0j8eHyrc9IrQebEzmTgiaIOrhvdVNZn3GhpdWLCyLCxzd19QsmDqcuX+H1seE3hPBqOXrrz4FWEAzrzbdfb73dGL1hqbhu043prg
HtvZkDjOnyQ4uLlI1xG8y/RSHNO7G8sarDY4LzXFtwpklU2CvdffDNd4bF+eU+RnkA01vl5fkFebhxkn8st29PiE/gY8O1ij25nx3GTBqa3l
Dva341Zt9midV2anldVC2J4KlsWG65g+rqjj9q/YGdWcWs6LbXddP0hnuzFchwXX8P0P4mXRjJOdpelsoVWnE/veEda5sLHe/Hgy7PXabszj
QEHh0EDgbrLPnldGTWP2WHlFx3ULMDk0qGHyMEFm2hQcmVa2vvxovXnP867RUzR58Df5HeN+9KRmMQ35uyvE9YC6PwEUpgN+jRDnTlw9ClB+
W56wXYgjZPdPAkLcvz552QZQWljXcymVtY1RFF2i2JBiFuTtL8RtIjF+BCjTNzcuFOL09sa9BSgmBeF8yvHuFGMhbvOb+l2I+eGptqvIJ4ds
0AQobYPpcUkUGQl2oRwZEbpSMJs+BygZjdlYIe5pCaf0vcm3QRLUf/Cj5AmAcm6Z9+IZyUrxaDvy2aB1+KxanTLd6BcO7Rd7/gkOnG69
"""
