"""Detection and segmentation: boxes, masks, and their batches."""

import copy
import io
import json
import pickle
import re
import runpy
import subprocess
import sys
from pathlib import Path

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import torch
from headrace import transforms as T
from headrace._runtime import _forcing
from headrace.torch import DataLoader, stack, to_device
from loader_support import unzip
from replay import MEAN, STD, build
from support import encode, noise_photo
from target_support import assert_same, boxes, check, drawing, instances, keypoints, labels_picture, replay
from torchvision import tv_tensors
from torchvision.transforms import v2

ROOT = Path(__file__).parents[3]
SIZES = [(64, 48), (40, 57), (33, 33), (70, 30)]
SANITIZE = ("SanitizeBoundingBoxes", {})
FLIP = ("RandomHorizontalFlip", {})
DTYPES = {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
ENDING = [("ToImage", {}), ("ToDtype", {"dtype": torch.float32, "scale": True}), ("ToPureTensor", {})]
DETECTION = {
    "flip": [FLIP],
    "ssd": [
        ("RandomZoomOut", {"fill": {tv_tensors.Mask: 0, "others": (123, 117, 104)}}),
        ("RandomIoUCrop", {}),
        FLIP,
    ],
    "jitter": [
        ("ScaleJitter", {"target_size": (64, 64)}),
        ("RandomCrop", {"size": 64, "pad_if_needed": True}),
        FLIP,
    ],
}
SEGMENTATION = [
    ("RandomResize", {"min_size": 16, "max_size": 80}),
    FLIP,
    ("RandomCrop", {"size": 40, "pad_if_needed": True, "fill": {tv_tensors.Mask: 255, "others": 0}}),
    ("ToImage", {}),
    ("ToDtype", {"dtype": DTYPES, "scale": True}),
    ("Normalize", {"mean": MEAN, "std": STD}),
]


def photo(index):
    return encode(noise_photo(*SIZES[index], seed=index))


def objects(index):
    """Sample 2 has none."""
    count, size = (5, 1, 0, 3)[index], SIZES[index]
    return {
        "boxes": v2.functional.clamp_bounding_boxes(boxes(*size, count=count)),
        "masks": instances(count, *size),
        "labels": torch.arange(count),
    }


class Samples(torch.utils.data.Dataset):
    """Gives its draws too, as text, which collation leaves alone."""

    def __init__(self, transform, target):
        self.transform, self.target = transform, target

    def __len__(self):
        return len(SIZES)

    def __getitem__(self, index):
        sample, draws = drawing(self.transform, (hr.open_rgb(photo(index)), self.target(index)), seed=index)
        return *sample, json.dumps(draws)


def palette_mask(index):
    return hr.Mask(hr.open(encode(labels_picture(*SIZES[index], index), "PNG")))


@pytest.mark.parametrize(("recipe", "workers"), [("flip", 0), ("ssd", 0), ("ssd", 1), ("jitter", 1)])
def test_detection_recipes_give_a_tensor_for_each_image(recipe, workers, device):
    steps = [*DETECTION[recipe], SANITIZE, *(ENDING if workers else ENDING[:2])]
    options = {"collate_fn": unzip, "num_workers": workers, "device": device, "strict": True}
    ((images, targets, draws),) = DataLoader(Samples(build(T, steps), objects), 4, **options)
    for index, (image, target) in enumerate(zip(images, targets, strict=True)):
        sample = PIL.Image.open(io.BytesIO(photo(index))), objects(index)
        assert_same((image, target), replay(steps, sample, json.loads(draws[index])))
        assert image.device == target["masks"].device == torch.device(device)


def test_the_whole_ssd_recipe_is_lazy(device):
    transform = T.Compose([T.RandomPhotometricDistort(p=1), build(T, [*DETECTION["ssd"], SANITIZE, *ENDING])])
    ((_, targets, _),) = DataLoader(
        Samples(transform, objects), 4, collate_fn=unzip, device=device, strict=True
    )
    for target in targets:
        assert len(target["boxes"]) == len(target["masks"]) == len(target["labels"])
        assert target["masks"].le(1).all()


@pytest.mark.parametrize("workers", [0, 1])
def test_segmentation_recipe(workers, device):
    dataset = Samples(build(T, SEGMENTATION), palette_mask)
    ((images, masks, draws),) = DataLoader(dataset, 4, num_workers=workers, device=device, strict=True)
    assert (masks.shape, masks.dtype, masks.device) == ((4, 40, 40), torch.int64, torch.device(device))
    for_labels = [SEGMENTATION[0], FLIP, ("RandomCrop", {"size": 40, "pad_if_needed": True, "fill": 255})]
    for index, drawn in enumerate(map(json.loads, draws)):
        assert_same(images[index], replay(SEGMENTATION, PIL.Image.open(io.BytesIO(photo(index))), drawn))
        assert_same(masks[index].byte(), replay(for_labels, labels_picture(*SIZES[index], index), drawn))
    assert masks.eq(255).any()


def padded(tensors, value):
    height, width = (max(tensor.shape[axis] for tensor in tensors) for axis in (-2, -1))
    sides = [(0, width - tensor.shape[-1], 0, height - tensor.shape[-2]) for tensor in tensors]
    return torch.stack(
        [torch.nn.functional.pad(*pair, value=value) for pair in zip(tensors, sides, strict=True)]
    )


@pytest.mark.parametrize(("function", "workers"), [(stack, 0), (stack, 1), (hr.stack, 1)])
def test_pad_in_a_collate_fn_gives_one_batch(function, workers, device):
    def collate(samples):
        images, masks, _ = unzip(samples)
        return function(images, pad=0.5).half(), function([mask.long() for mask in masks], pad=-100)

    options = {"collate_fn": collate, "num_workers": workers, "device": device, "strict": True}
    ((images, masks),) = DataLoader(Samples(T.ToTensor(), palette_mask), 4, **options)
    pictures = [v2.functional.pil_to_tensor(PIL.Image.open(io.BytesIO(photo(i)))) / 255 for i in range(4)]
    labels = [torch.tensor(np.array(labels_picture(*size, i))).long() for i, size in enumerate(SIZES)]
    assert_same((images, masks), (padded(pictures, 0.5).half(), padded(labels, -100)))
    assert images.device == masks.device == torch.device(device)


def test_a_padded_batch_leaves_torchs_own_loader_lazily(device):
    dataset = Samples(T.PILToTensor(), palette_mask)
    (masks,) = torch.utils.data.DataLoader(
        dataset, 4, num_workers=1, collate_fn=lambda samples: stack(unzip(samples)[1], pad=255)
    )
    expected = padded([torch.tensor(np.array(labels_picture(*size, i))) for i, size in enumerate(SIZES)], 255)
    assert masks._is_pending()
    assert torch.equal(masks.to(device).cpu(), expected)
    assert torch.equal(masks[1], expected[1])


def test_stacks_of_masks_have_no_channels(device):
    pictures = [labels_picture(5, 4, seed) for seed in range(2)]
    masks, expected = [hr.Mask(picture) for picture in pictures], np.stack(pictures)
    for layout in "NCHW", "NHWC":
        np.testing.assert_array_equal(
            hr.stack(masks, device=device, layout=layout).numpy(), expected, strict=True
        )
    np.testing.assert_array_equal(hr.compute(masks, device=device)[1].numpy(), expected[1], strict=True)
    out = torch.empty(2, 4, 5, dtype=torch.uint8, device=device)
    assert stack(masks, out=out) is out
    assert_same([out, stack(masks, device=device)], [torch.tensor(expected)] * 2)
    assert torch.equal(stack([instances(3, 5, 4)] * 2, device=device).cpu()[1], instances(3, 5, 4))


def test_a_mask_stays_lazy_and_acts_as_a_tensor(device):
    picture = labels_picture(7, 5)
    expected = torch.tensor(np.array(picture))
    with _forcing.on_forced(lambda *line: pytest.fail(f"pixels were computed at {line}")):
        mask = T.Compose([T.ColorJitter(1, 1), T.RandomInvert(1), T.ToTensor()])(PICTURE, hr.Mask(picture))[1]
        assert (mask.shape, mask.dtype, isinstance(mask, tv_tensors.Mask)) == ((5, 7), torch.uint8, True)
        copies = [pickle.loads(pickle.dumps(mask)), copy.deepcopy(mask), torch.stack([mask, mask])[1]]
        assert all(isinstance(each, hr.Mask) for each in copies)
        assert_same(to_device([*copies, mask[None].long()], device), [expected] * 3 + [expected[None].long()])
    assert torch.equal(v2.RandomVerticalFlip(1)(picture, mask)[1], expected.flip(0))
    mask[0] = 99
    assert T.RandomVerticalFlip(1)(mask)[-1].tolist() == [99] * 7


def test_torchvision_finds_lazy_values_in_its_dicts_of_types():
    theirs = v2.Compose([v2.Pad(1, {tv_tensors.Mask: 255, "others": 0}), v2.ToDtype(DTYPES)])
    for mask in hr.Mask(labels_picture(8, 6)), T.Resize((6, 8))(instances(2, 4, 4)):
        image, result = theirs(T.ToImage()(PICTURE), mask)
        assert (image.dtype, result.dtype) == (torch.float32, torch.int64)
        assert image[:, 0].eq(0).all()
        assert result[..., 0, :].eq(255).all()


@pytest.mark.parametrize("mode", ["1", "L", "I", "I;16"])
def test_mask_modes(mode):
    picture = PIL.Image.new(mode, (3, 2))
    picture.putpixel((1, 0), 1)
    assert hr.Mask(picture).tolist() == [[0, 1, 0], [0, 0, 0]]


def test_masks_without_torch():
    code = """
import sys, numpy as np, headrace as hr
from headrace import transforms as T
labels = np.arange(6, dtype=np.uint8).reshape(2, 3)
mask = T.Pad((0, 0, 1, 0), fill={hr.Mask: 255})(hr.Mask(hr.from_array(labels)))
assert isinstance(mask, hr.Mask) and "torch" not in sys.modules
assert np.asarray(mask).tolist() == [[0, 1, 2, 255], [3, 4, 5, 255]]
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("format", ["XYXY", "XYWH", "CXCYWH"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.int32])
def test_box_transforms(format, dtype, device):
    target = {
        "boxes": boxes(64, 48, format, dtype, count=12),
        "masks": instances(12, 64, 48),
        "classes": tv_tensors.Mask(instances(1, 64, 48)[0]),
        "points": keypoints(64, 48),
        "class_labels": torch.arange(12),
        "area": torch.arange(12.0),
    }
    both = {"labels_getter": lambda sample: (sample[1]["class_labels"], sample[1]["area"]), "min_area": 150}
    for steps in (
        *([("ConvertBoundingBoxFormat", {"format": other})] for other in ("XYXY", "XYWH", "CXCYWH")),
        *([("ClampBoundingBoxes", {"clamping_mode": mode})] for mode in ("auto", "hard", None)),
        [SANITIZE],
        [("SanitizeBoundingBoxes", both)],
        [("SanitizeBoundingBoxes", {"min_size": 99, "labels_getter": None}), FLIP, ("Resize", {"size": 9})],
        [("RandomIoUCrop", {}), ("SanitizeBoundingBoxes", {"min_size": 7.5})],
        [("ToDtype", {"dtype": {tv_tensors.BoundingBoxes: torch.int64, "others": torch.float32}})],
        [("ToPureTensor", {}), ("Resize", {"size": 9})],
    ):
        check(steps, (noise_photo(64, 48), target), device, seeds=3 if "IoU" in steps[0][0] else 1)


def test_rotated_boxes(device):
    target = {"boxes": boxes(64, 48, "XYWHR"), "labels": torch.arange(6)}
    check(
        [("ClampBoundingBoxes", {}), ("ConvertBoundingBoxFormat", {"format": "XYXYXYXY"}), SANITIZE],
        target,
        device,
    )


def test_what_is_not_recorded_keeps_its_targets(device):
    sample = noise_photo(9, 7), {"masks": instances(2, 9, 7, torch.int64), "boxes": boxes(9, 7)}
    check([("Pad", {"padding": 2, "fill": {tv_tensors.Mask: -100, "others": 0}})], sample, device)
    image, halves = T.RandomIoUCrop(sampler_options=[0.0])(sample[0], boxes(9, 7, dtype=torch.float16))
    assert (image.height, image.width) == halves.canvas_size != (7, 9)


def test_iou_crop_ends_where_no_crop_suits():
    picture = noise_photo(9, 7)
    assert T.RandomIoUCrop(sampler_options=[0.5])(picture, boxes(9, 7, count=0))[0] is picture


PICTURE = noise_photo(8, 6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: hr.Mask(PICTURE), ValueError, "mode RGB"),
        (lambda: hr.Mask("mask.png"), TypeError, "hr.open"),
        (lambda: hr.Mask(PIL.Image.new("I", (2, 2), 300)), ValueError, "from 0 to 255"),
        (
            lambda: hr.stack([PICTURE.convert("L"), hr.Mask(PICTURE.convert("L"))]),
            TypeError,
            "images and masks",
        ),
        (lambda: hr.Batch([hr.Mask(PICTURE.convert("L"))]), TypeError, "mask"),
        (lambda: T.Resize(3)(hr.Batch([PICTURE]), boxes(8, 6)), TypeError, "one sample at a time"),
        (lambda: T.RandomIoUCrop()(PICTURE), TypeError, "BoundingBoxes"),
        (lambda: T.RandomIoUCrop(sampler_options=[]), ValueError, "sampler_options is empty"),
        (lambda: T.ConvertBoundingBoxFormat("corners"), ValueError, "format is 'corners'"),
        (lambda: T.ConvertBoundingBoxFormat("XYWHR")(boxes(8, 6)), ValueError, "cannot become XYWHR"),
        (lambda: T.ClampBoundingBoxes("firm"), ValueError, "clamping_mode is 'firm'"),
        (lambda: T.SanitizeBoundingBoxes(0), ValueError, "min_size is 0"),
        (lambda: T.SanitizeBoundingBoxes()(PICTURE), ValueError, "no tv_tensors.BoundingBoxes"),
        (lambda: T.SanitizeBoundingBoxes()(PICTURE, boxes(8, 6)), ValueError, "found no labels"),
        (lambda: T.SanitizeBoundingBoxes()(boxes(8, 6), torch.zeros(2)), ValueError, "6 boxes"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.fixture
def coco(tmp_path):
    """Four photos, of which the last has no objects."""
    images, annotations = [], []
    for index, (width, height) in enumerate(SIZES):
        (tmp_path / f"{index}.jpg").write_bytes(photo(index))
        images.append({"id": index, "file_name": f"{index}.jpg", "width": width, "height": height})
        for x, y in [(2, 3), (12, 9)] if index < 3 else []:
            outline = [x, y, x + 18, y, x + 9, y + 20]
            shape = {"bbox": [x, y, 18, 20], "segmentation": [outline], "area": 180, "iscrowd": 0}
            annotations.append({"id": len(annotations), "image_id": index, "category_id": 1 + index, **shape})
    categories = [{"id": number, "name": str(number)} for number in (1, 2, 3)]
    content = {"images": images, "annotations": annotations, "categories": categories}
    (tmp_path / "instances.json").write_text(json.dumps(content))
    return tmp_path


@pytest.mark.parametrize(("recipe", "shape"), [("flip", "57x64"), ("ssd", r"\d+x\d+"), ("jitter", "96x96")])
def test_the_example(recipe, shape, coco, device, monkeypatch, capsys):
    pytest.importorskip("pycocotools")
    options = f"--recipe {recipe} --size 96 --batch-size 3 --workers 1 --device {device}"
    monkeypatch.setattr(
        sys, "argv", ["detection.py", str(coco), str(coco / "instances.json"), *options.split()]
    )
    runpy.run_path(str(ROOT / "examples" / "detection.py"), run_name="__main__")
    line = capsys.readouterr().out.splitlines()[-1]
    assert re.fullmatch(rf"3 images of {shape} on {device}, with ([1-6]) boxes and \1 masks", line), line
