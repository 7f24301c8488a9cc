"""Code that tests the exact type of a value, in the ways that people write it."""

import io

import numpy as np
import PIL.Image
import PIL.JpegImagePlugin
import pytest
import torch
from exec_support import FILES, Photos, observer  # noqa: F401
from parity import assert_same_batches
from torch.utils.data import default_collate
from torchvision.transforms.functional import to_tensor

pytestmark = pytest.mark.usefixtures("observer")

Array = np.ndarray
CLASSES = (np.ndarray, torch.Tensor, PIL.Image.Image, PIL.JpegImagePlugin.JpegImageFile)
NUMBERS = {kind: number for number, kind in enumerate(CLASSES)}
REAL = [np.zeros(1), torch.zeros(1), PIL.Image.new("L", (1, 1))]


def stored(value):
    kind = type(value)
    if kind is np.ndarray:
        return 1
    return 2 if kind in (torch.Tensor, PIL.Image.Image) else 0


def stored_name(value):
    name = value.__class__.__name__
    return name in {"Tensor", "JpegImageFile"}


def over_lines(value):
    return type(value) in [
        np.ndarray,
        torch.Tensor,
    ]


def nested(value):
    samples = [({"image": value}, 0)]
    return type(samples[0][0]["image"]) in (np.ndarray, torch.Tensor)


def in_a_list(value):
    values = [value]
    return [type(each) in (np.ndarray, torch.Tensor) for each in values]


def in_a_generator(value):
    samples = [{"image": value}]
    return all(type(each["image"]) in (np.ndarray, torch.Tensor) for each in samples)


QUESTIONS = {
    "class first": lambda value: np.ndarray is type(value) or torch.Tensor is type(value),
    "alias": lambda value: type(value) is Array,
    "constant": lambda value: type(value) in CLASSES,
    "table": lambda value: NUMBERS.get(type(value), -1),
    "another value": lambda value: [type(value) is type(real) for real in REAL],
    "name": lambda value: type(value).__name__ in ("Tensor", "JpegImageFile"),
    "module": lambda value: type(value).__module__.startswith(("PIL", "torch")),
    "text": lambda value: "PIL" in str(type(value)) or str(type(value)) == "<class 'torch.Tensor'>",
} | {each.__name__: each for each in (stored, stored_name, over_lines, nested, in_a_list, in_a_generator)}


def values_of(image):
    image = image.resize((16, 16))
    return [np.array(image), to_tensor(image), image.copy(), PIL.Image.open(io.BytesIO(FILES[0]))]


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_test_of_type_gets_the_true_answer(name, device):
    def answers(image):
        return [QUESTIONS[name](value) for value in values_of(image)]

    tally = assert_same_batches(lambda: Photos(answers, length=2), device, workers=[0], strict=False)
    assert {reason.call for reason in tally.forced} == {"a test of type"}
    assert not tally.refused


def test_collate_fn_may_test_a_member_of_a_large_batch(device):
    def collate(batch):
        return default_collate(batch), type(batch[0][0]) is torch.Tensor

    options = {"workers": [0], "strict": False, "batch_size": 100, "collate_fn": collate}
    assert_same_batches(lambda: Photos(length=100), device, **options)


def test_tests_for_other_types_need_no_pixels(device):
    def unrelated(value):
        kind = type(value)
        is_array = kind.__module__ == "numpy" and kind.__name__ != "str_"
        is_known = isinstance(value, (np.ndarray, torch.Tensor)) and kind is not list
        is_empty = type(value) is type(None) or type(value) is type([])
        return is_array, is_known, is_empty, [type(each) in (str, dict) for each in [value]]

    def answers(image):
        values = values_of(image)
        return values[1], [unrelated(value) for value in values]

    assert_same_batches(lambda: Photos(answers), device, workers=[0])


def test_a_test_in_a_rare_branch_is_seen(device, monkeypatch):
    monkeypatch.setattr("headrace._exec._questions.may_be_asked", False)
    monkeypatch.setattr("headrace._exec._questions._found", {})
    monkeypatch.setattr("headrace._lazy._numpy_array.LazyArray.made", 0)

    class Rarely(Photos):
        def __getitem__(self, index):
            image = self.open(index)
            if index == 6:
                return type(image) is PIL.Image.Image
            return False

    assert_same_batches(Rarely, device, workers=[0], strict=False, batch_size=1, shuffle=False)
