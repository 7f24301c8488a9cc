"""What a transform takes and gives: nestings, tensors, batches, callables and subclasses."""

import collections
import copy
import pickle
import subprocess
import sys

import headrace as hr
import numpy as np
import pytest
import torch
from headrace import transforms as T
from replay import MEAN, STD, assert_same, build, drawing, pixels, replay
from support import encode, noise_photo
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.functional import to_tensor

PICTURE = noise_photo(40, 30)
CROP = [("RandomCrop", {"size": 12}), ("RandomHorizontalFlip", {})]
RECIPE = [*CROP, ("ToTensor", {}), ("Normalize", {"mean": MEAN, "std": STD})]
Pair = collections.namedtuple("Pair", "left right")


def stacked(batch, device, **options):
    return torch.from_dlpack(hr.stack(batch, device=device, **options).to("cpu"))


def test_everything_in_a_sample_shares_the_draw(device):
    other, label = noise_photo(40, 30, seed=1), torch.tensor([3])
    sample = {"views": [hr.from_array(PICTURE), Pair(other, "name")], "label": label, "none": None}
    (result, number), draws = drawing(build(T, RECIPE), sample, 7)
    assert len(draws[0]) == 2
    assert_same(pixels(result["views"][0], device), replay(RECIPE, PICTURE, draws[0]))
    assert_same(pixels(result["views"][1].left, device), replay(RECIPE, other, draws[0]))
    assert (number, result["none"], result["views"][1].right) == (7, None, "name")
    assert result["label"] is label
    assert sample["views"][1].left is other


def test_result_types():
    assert isinstance(T.CenterCrop(3)(PICTURE), hr.Image)
    assert T.RandomHorizontalFlip(0)(PICTURE) is PICTURE
    image = T.ToImage()(PICTURE)
    assert isinstance(image, tv_tensors.Image)
    assert isinstance(T.CenterCrop(3)(image), tv_tensors.Image)
    assert isinstance(T.ToPureTensor()(image), torch.Tensor)
    assert not isinstance(T.ToPureTensor()(image), tv_tensors.Image)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("shape", [(3, 30, 40), (1, 30, 40), (4, 30, 40), (2, 2, 3, 30, 40)])
@pytest.mark.parametrize("kind", [torch.as_tensor, tv_tensors.Image])
def test_real_tensors(dtype, shape, kind):
    tensor = kind((torch.rand(shape, generator=torch.Generator().manual_seed(0)) * 255).to(dtype))
    steps = [
        *CROP,
        ("ToDtype", {"dtype": torch.float32, "scale": True}),
        ("Normalize", {"mean": [0.4], "std": [3]}),
    ]
    (result, label), draws = drawing(build(T, steps), tensor, torch.tensor(1))
    assert_same(result.clone(), replay(steps, tensor, draws[0]))
    assert label == 1


def test_a_computed_tensor_is_still_an_image():
    first, second = T.ToTensor()(PICTURE, PICTURE)
    second.mul_(0.5)
    first, second = T.RandomHorizontalFlip(1)(first, second)
    assert_same(second.clone(), to_tensor(PICTURE).flip(-1) * 0.5)


def test_a_second_plain_tensor_is_a_label_but_not_silently():
    first, second = torch.rand(3, 4, 5), torch.rand(3, 4, 5)
    with pytest.warns(UserWarning, match="tv_tensors.Image"):
        flipped, kept = T.RandomHorizontalFlip(1)(first, second)
    assert torch.equal(flipped, first.flip(-1))
    assert kept is second


FLIP = ("RandomVerticalFlip", {"p": 1})


@pytest.mark.parametrize(
    ("steps", "value"),
    [
        ([FLIP, ("Resize", {"size": 4})], torch.arange(7 * 6 * 5.0).reshape(7, 6, 5)),
        ([FLIP], torch.arange(30).reshape(6, 5)),
        ([FLIP, ("CenterCrop", {"size": 3})], tv_tensors.Video(torch.arange(180.0).reshape(2, 3, 6, 5))),
        ([("RandomCrop", {"size": (12, 9), "padding": (1, 2, 3, 4)})], torch.arange(90).reshape(3, 6, 5)),
        ([FLIP, ("ToTensor", {})], PICTURE.convert("I")),
        ([FLIP, ("PILToTensor", {})], PICTURE.convert("1")),
        ([FLIP, ("ToTensor", {})], PICTURE.convert("1")),
        ([FLIP, ("ToTensor", {}), ("ToDtype", {"dtype": torch.uint8, "scale": True}), FLIP], PICTURE),
        ([("ToImage", {}), ("ToDtype", {"dtype": torch.float64, "scale": True}), FLIP], PICTURE),
        ([("ToTensor", {}), ("Normalize", {"mean": MEAN, "std": STD})], PICTURE.convert("L")),
        ([("ToTensor", {}), ("Resize", {"size": 9, "interpolation": 3, "antialias": False})], PICTURE),
        ([FLIP, ("ToTensor", {}), ("CenterCrop", {"size": 5})], np.array(PICTURE)),
        ([("ToImage", {}), FLIP], np.array(PICTURE.convert("L"))),
        ([("ToTensor", {})], np.array(PICTURE, np.float32)),
        ([("ToTensor", {})], np.array(PICTURE, np.float64)),
    ],
)
def test_unusual_inputs_get_torchvisions_result(steps, value):
    assert_same(build(T, steps)(value).clone().as_subclass(torch.Tensor), build(v2, steps)(value))


def test_gradients_flow():
    tensor = torch.ones(3, 2, 2, requires_grad=True)
    T.Normalize([0], [4])(tensor).sum().backward()
    assert torch.equal(tensor.grad, torch.full((3, 2, 2), 0.25))


def test_unknown_targets_are_not_left_behind():
    class Polygons(tv_tensors.TVTensor):
        pass

    with pytest.raises(TypeError, match="Polygons"):
        T.RandomHorizontalFlip(1)(PICTURE, {"target": torch.zeros(3, 2).as_subclass(Polygons)})


class Shift(T.Transform):
    def make_params(self, flat_inputs):
        return {"x": int(torch.randint(flat_inputs[0].width - 8, ()))}

    def transform(self, inpt, params):
        return inpt.crop((params["x"], 0, params["x"] + 8, 8))


class Grey(T.CenterCrop):
    def forward(self, image):
        return super().forward(image).convert("L")


@pytest.mark.parametrize(
    "transform",
    [
        build(T, RECIPE),
        Shift(),
        T.Compose([v2.RandomCrop(8), T.ToTensor()]),
        T.Compose([lambda image: T.RandomCrop(8)(image)]),
    ],
)
def test_samples_draw_apart_and_frames_together(transform, device):
    clips = stacked(transform(hr.Batch([[encode(PICTURE)] * 3] * 12)), device)
    assert clips.shape[:2] == (12, 3)
    assert torch.equal(clips, clips[:, :1].expand_as(clips))
    assert len(clips[:, 0].unique(dim=0)) > 4


def test_a_batch_with_labels_and_a_second_batch(device):
    batch = hr.Batch([PICTURE] * 5)
    first, second, labels = build(T, CROP)(batch, batch, [1, 2, 3, 4, 5])
    assert torch.equal(stacked(first, device), stacked(second, device))
    assert labels == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("middle", [[], [lambda image: image.copy()], [T.Lambda(lambda image: image.copy())]])
def test_bad_files_stay_in_their_place(middle, device):
    transform = T.Compose([T.RandomCrop(25), *middle, build(T, RECIPE)])
    good = encode(PICTURE)
    with hr.seed(1):
        result = hr.stack(transform(hr.Batch([good, b"junk", good])), device=device, on_error="zeros")
    with hr.seed(1):
        expected = stacked(transform(hr.Batch([good] * 3)), device)
    expected[1] = 0
    assert [failure.index for failure in result.failures] == [1]
    assert np.array_equal(result.numpy(), expected.numpy())


def test_callables_and_subclasses_in_compose(device):
    transform = T.Compose([Grey(20), lambda image: image.rotate(90), T.ToTensor(), T.Lambda(lambda x: x * 2)])
    expected = to_tensor(v2.CenterCrop(20)(PICTURE).convert("L").rotate(90)) * 2
    assert_same(transform(PICTURE), expected)
    assert_same(stacked(transform(hr.Batch([PICTURE])), device)[0], expected)
    swap = T.Compose([T.CenterCrop(4), lambda image, label: (label, image.size)])
    assert swap(PICTURE, "cat") == ("cat", (4, 4))
    assert T.Lambda(lambda number: number + 1, int)(1, "a", 2.0) == (2, "a", 2.0)


def test_neighbouring_transforms_run_as_one_step():
    transform = T.Compose([build(T, CROP), T.Resize(5), str, T.ToTensor(), T.Normalize([0], [1])])
    assert [len(getattr(stage, "members", [])) for stage in transform._stages()] == [3, 0, 2]


def test_changes_after_the_first_call_count():
    inner = T.Compose([T.CenterCrop(8)])
    transform = T.Compose([inner])
    assert transform(PICTURE).size == (8, 8)
    inner.transforms[0].size = (4, 6)
    assert transform(PICTURE).size == (6, 4)
    inner.transforms.append(T.Resize(2))
    assert transform(PICTURE).size == (3, 2)


def test_changing_another_transform_rebuilds_nothing():
    transform, other = T.Compose([T.CenterCrop(8), T.Resize(4)]), T.Resize(4)
    stages = transform._stages()
    other.size = 5
    assert transform._stages() is stages
    transform.transforms[1].size = 2
    assert transform(PICTURE).size == (2, 2)


def test_a_transform_can_be_given_a_name():
    transform = T.Lambda(abs)
    transform.__name__ = "mine"
    assert transform.__name__ == "mine"


def test_changes_inside_a_choice_count():
    choice = T.RandomChoice([T.CenterCrop(8), T.CenterCrop(6)], p=[1, 0])
    maybe = T.RandomApply([choice], p=1)
    transform = T.Compose([maybe, T.Identity()])
    assert transform(PICTURE).size == (8, 8)
    choice.p.reverse()
    assert transform(PICTURE).size == (6, 6)
    choice.transforms[1].size = 4
    assert transform(PICTURE).size == (4, 4)
    choice.transforms[1] = lambda image: image.resize((2, 2))
    assert transform(PICTURE).size == (2, 2)
    maybe.p = 0
    assert transform(PICTURE) is PICTURE


def test_a_choice_that_falls_back_draws_the_same_alone_and_in_compose():
    choice, floats = T.RandomApply([T.RandomInvert(1)]), to_tensor(PICTURE)
    for seed in range(8):
        assert torch.equal(*(drawing(each, floats, seed=seed)[0] for each in (choice, T.Compose([choice]))))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_copies_draw_the_same(clone, device):
    transform = build(
        T, [("RandomCrop", {"size": 30, "padding": (1, 2, 3, 4)}), ("Resize", {"size": 20}), *RECIPE]
    )
    before, _ = drawing(transform, PICTURE)
    after, _ = drawing(clone(transform), PICTURE)
    assert_same(pixels(after, device), pixels(before, device))
    assert b"transforms._" not in pickle.dumps(transform)
    assert b"_core" not in pickle.dumps(transform)


@pytest.mark.parametrize(
    "step",
    [
        ("Resize", {"size": 3}),
        ("RandomResizedCrop", {"size": 3}),
        ("CenterCrop", {"size": 3}),
        *RECIPE[1:],
        ("RandomCrop", {"size": 3, "padding": (1, 2, 3, 4)}),
    ],
)
def test_repr_and_attributes_are_torchvisions(step):
    ours, theirs = (repr(build(library, [step]).transforms[0]) for library in (T, v2))
    # Newer releases of torchvision print an interpolation as its value.
    assert theirs in (ours, ours.replace("InterpolationMode.BILINEAR", "bilinear"))


def test_get_params():
    with hr.seed(3):
        top, left, height, width = T.RandomResizedCrop.get_params(PICTURE, (0.25, 0.25), (4 / 3, 4 / 3))
        assert T.RandomCrop.get_params(PICTURE, (30, 40)) == (0, 0, 30, 40)
    assert (height, width) == (15, 20)
    assert 0 <= top <= 15
    assert 0 <= left <= 20


def test_without_torch():
    code = """
import os, sys, numpy as np, PIL.Image, headrace as hr
from headrace import transforms as T
picture = PIL.Image.effect_noise((64, 64), 50)
ending = [T.ToImage(), T.ToDtype("float32", scale=True), T.Normalize([0.5], [0.5]), T.ToDtype(np.float16)]
transform = T.Compose([T.RandomCrop(8), *ending])
results = [np.asarray(transform(picture)) for _ in range(9)]
assert results[0].shape == (1, 8, 8) and results[0].dtype == np.float16
assert len({result.tobytes() for result in results}) > 5
tensor = T.PILToTensor()(picture)
tensor[0, 0] = 7
assert np.array_equal(T.RandomVerticalFlip(1)(tensor), np.asarray(tensor)[:, ::-1])
reader, writer = os.pipe()
if os.fork() == 0:
    os.write(writer, b"".join(np.asarray(transform(picture)).tobytes() for _ in range(4)))
    os._exit(0)
assert os.read(reader, 512) != b"".join(np.asarray(transform(picture)).tobytes() for _ in range(4))
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: T.Resize(0), ValueError, "Resize: size is 0"),
        (lambda: T.Resize(2**40), ValueError, "Resize: size is"),
        (lambda: T.Resize((1, 2, 3)), ValueError, r"size is \(1, 2, 3\)"),
        (lambda: T.Resize("big"), ValueError, "size is 'big'"),
        (lambda: T.Resize(None), ValueError, "max_size"),
        (lambda: T.Resize(8, max_size=8), ValueError, "max_size is 8"),
        (lambda: T.Resize((8, 8), max_size=20), ValueError, "max_size is 20"),
        (lambda: T.Resize(8, interpolation=9), ValueError, "interpolation is 9"),
        (lambda: T.Resize(None, max_size=5)(noise_photo(90, 2)), ValueError, "90x2"),
        (lambda: T.CenterCrop((3, -1)), ValueError, "width in size is -1"),
        (lambda: T.RandomCrop(3, padding=(1, 2, 3)), ValueError, "padding is"),
        (lambda: T.RandomCrop(3, padding=1, padding_mode="wrap"), ValueError, "'wrap'"),
        (lambda: T.RandomCrop(3, fill="red"), TypeError, "fill is 'red'"),
        (lambda: T.RandomCrop(3, padding=1, fill=(1, 2))(PICTURE), ValueError, "fill has 2 values"),
        (lambda: T.RandomCrop(35)(PICTURE), ValueError, "35x35.*40x30"),
        (lambda: T.RandomCrop(9)(hr.Batch([PICTURE, noise_photo(8, 8)])), ValueError, "sample 1"),
        (lambda: T.RandomCrop(3)(PICTURE, noise_photo(8, 8)), ValueError, "40x30 and 8x8"),
        (lambda: T.RandomCrop(3)("cat.jpg"), TypeError, "no image"),
        (lambda: T.RandomCrop(3)(), TypeError, "no arguments"),
        (lambda: T.RandomCrop(3)(hr.Batch([PICTURE]), PICTURE), TypeError, "single image"),
        (lambda: T.RandomResizedCrop(3, scale=0.5), TypeError, "scale is 0.5"),
        (lambda: T.RandomResizedCrop(3, ratio=(0, 1)), ValueError, "ratio holds 0"),
        (lambda: T.RandomHorizontalFlip(1.5), ValueError, "p is 1.5"),
        (lambda: T.RandomVerticalFlip(float("nan")), ValueError, "p is nan"),
        (lambda: T.ToDtype("colour"), ValueError, "dtype is 'colour'"),
        (lambda: T.ToDtype({tv_tensors.Mask: None})(torch.zeros(1, 2, 2)), ValueError, "No dtype"),
        (lambda: T.Normalize([0], [0]), ValueError, "std holds 0"),
        (lambda: T.Normalize([0], [1])(PICTURE), TypeError, "ToTensor"),
        (lambda: T.Normalize([0], [1])(T.PILToTensor()(PICTURE)), TypeError, "ToDtype"),
        (lambda: T.Normalize([0, 0], [1, 1])(T.ToTensor()(PICTURE)), ValueError, "2 values.*3 channels"),
        (lambda: T.Compose([]), ValueError, "empty"),
        (lambda: T.Compose([3]), TypeError, "callables"),
        (lambda: T.Compose([str])(hr.Batch([PICTURE])), TypeError, "one image"),
        (lambda: type("Mine", (T.RandomCrop,), {"make_params": None}), TypeError, "make_params"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()
