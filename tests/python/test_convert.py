"""`from_torchvision` against the transforms that it was given."""

import inspect
import io
import pickle

import headrace as hr
import pytest
import torch
from headrace import transforms as T
from headrace._forcing import on_forced
from headrace._random import traced
from PIL import Image, ImageOps
from support import encode, noise_photo
from torchvision import models, tv_tensors
from torchvision import transforms as v1
from torchvision.transforms import v2

pytestmark = pytest.mark.filterwarnings("ignore:The transform .*deprecated")

FILE = encode(noise_photo(37, 29))
BICUBIC = v1.InterpolationMode.BICUBIC


def pillow():
    return Image.open(io.BytesIO(FILE))


def key(result):
    tensor = v2.functional.pil_to_tensor(result) if isinstance(result, Image.Image) else result
    return tensor.dtype, tuple(tensor.shape), tensor.cpu().contiguous().view(torch.uint8).numpy().tobytes()


def results(transform, device, count=1):
    """The set of what `count` draws of the converted transform give, none of which may force pixels."""
    ours = pickle.loads(pickle.dumps(T.from_torchvision(transform)))
    with hr.seed(0), on_forced(lambda *line: pytest.fail(f"{transform} forced pixels")):
        images = [ours(hr.open_rgb(FILE)) for _ in range(count)]
    return {key(torch.from_dlpack(tensor)) for tensor in hr.compute(images, device=device)}


def their_results(transform, count=1):
    torch.manual_seed(0)
    return {key(transform(pillow())) for _ in range(count)}


def fixed_transforms(tv):
    """Their ranges hold one value, so any draw gives the same pixels."""
    to_tensor = tv.ToTensor()
    return [
        tv.Resize(20, BICUBIC, max_size=22),
        tv.Resize((9, 50), Image.LANCZOS),
        tv.CenterCrop((40, 11)),
        tv.Pad((1, 2, 3, 4), (9, 8, 7)),
        tv.RandomCrop((35, 41), padding=(1, 2, 3, 4), fill=7),
        tv.RandomCrop((33, 39), padding=(1, 2), padding_mode="reflect", pad_if_needed=True),
        tv.RandomResizedCrop(12, (2, 2), (0.5, 2), BICUBIC),
        tv.RandomHorizontalFlip(1),
        tv.RandomVerticalFlip(1),
        tv.RandomRotation((25, 25), BICUBIC, expand=True, fill=3),
        tv.RandomAffine((10, 10), scale=(1.25, 1.25), shear=(5, 5, -8, -8), fill=(1, 2, 3), center=(4, 9)),
        tv.RandomPerspective(0, p=1, interpolation=tv.InterpolationMode.NEAREST),
        tv.ColorJitter(brightness=(1.5, 1.5)),
        tv.ColorJitter(hue=(-0.25, -0.25)),
        tv.Grayscale(3),
        tv.RandomGrayscale(1),
        tv.RandomInvert(1),
        tv.RandomPosterize(3, 1),
        tv.RandomSolarize(100, 1),
        tv.RandomAdjustSharpness(2, 1),
        tv.RandomAutocontrast(1),
        tv.RandomEqualize(1),
        tv.RandomApply(torch.nn.ModuleList([tv.CenterCrop(9), tv.RandomInvert(1)]), p=1),
        tv.RandomApply([tv.CenterCrop(9)], p=0),
        tv.RandomChoice([tv.CenterCrop(9), tv.CenterCrop(5)], p=[0, 3]),
        torch.nn.Sequential(tv.CenterCrop(9), tv.RandomInvert(1)),
        tv.RandomOrder([tv.CenterCrop(9), tv.RandomInvert(1)]),
        tv.Compose([to_tensor, tv.Normalize(torch.tensor([0.1, 0.2, 0.3]), [0.3, 0.2, 0.7], inplace=True)]),
        tv.Compose([tv.PILToTensor(), tv.ConvertImageDtype(torch.float32)]),
        tv.Compose([tv.PILToTensor(), tv.ConvertImageDtype(torch.float16)]),
        tv.Compose([to_tensor, tv.ConvertImageDtype(torch.bfloat16)]),
    ]


@pytest.mark.parametrize("tv", [v1, v2], ids=["v1", "v2"])
def test_results_equal_the_originals(tv, device):
    for transform in fixed_transforms(tv):
        assert results(transform, device) == their_results(transform), transform


@pytest.mark.parametrize("tv", [v1, v2], ids=["v1", "v2"])
def test_random_transforms_give_the_same_set_of_results(tv, device):
    erase = tv.RandomErasing(0.9, (0.25, 0.25), (1, 1), value=(1, 2, 3))
    for transform, count in [
        (tv.Compose([tv.CenterCrop(4), tv.PILToTensor(), erase]), 150),
        (tv.Compose([tv.CenterCrop(4), tv.RandomCrop(7, 1, True, padding_mode="symmetric")]), 50),
        (tv.RandAugment(1, 14, interpolation=BICUBIC, fill=(4, 5, 6)), 300),
    ]:
        assert results(transform, device, count) == their_results(transform, count), transform


@pytest.mark.parametrize("tv", [v1, v2], ids=["v1", "v2"])
def test_each_version_keeps_its_own_thresholds_for_solarize(tv):
    ramp = Image.frombytes("L", (256, 1), bytes(range(256)))
    ours, seen = T.from_torchvision(tv.TrivialAugmentWide()), {}
    with hr.seed(0), traced() as draws:
        results = ours(hr.Batch([ramp] * 4000, mode=None))
    for _, sample, drawn in draws:
        if "Solarize" in drawn:
            seen[drawn["Solarize"]] = results[sample].tobytes()
    if tv is v1:
        thresholds = v1.TrivialAugmentWide()._augmentation_space(31)["Solarize"][0].tolist()
    else:
        space = v2.TrivialAugmentWide._AUGMENTATION_SPACE["Solarize"][0](31, 1, 256)
        thresholds = [255.0 * share for share in space.tolist()]
    assert set(seen.values()) == {ImageOps.solarize(ramp, level).tobytes() for level in thresholds}


def test_arguments_that_v2_keeps_under_other_names():
    def labels(sample):
        return sample[1]

    theirs = [
        v2.RandomIoUCrop(sampler_options=[0.25]),
        v2.RandomErasing(value="random"),
        v2.MixUp(alpha=0.2, num_classes=3, labels_getter=labels),
        v2.AutoAugment(v2.AutoAugmentPolicy.SVHN),
        v1.AutoAugment(v1.AutoAugmentPolicy.CIFAR10),
        v1.GaussianBlur((3, 5), 1.5),
        v2.CutMix(num_classes=3),
    ]
    ours = [
        T.RandomIoUCrop(sampler_options=[0.25]),
        T.RandomErasing(value="random"),
        T.MixUp(alpha=0.2, num_classes=3, labels_getter=labels),
        T.AutoAugment(T.AutoAugmentPolicy.SVHN),
        T.AutoAugment(T.AutoAugmentPolicy.CIFAR10),
        T.GaussianBlur((3, 5), 1.5),
        T.CutMix(num_classes=3),
    ]
    ours[4]._v1 = True
    assert [T.from_torchvision(transform).__getstate__() for transform in theirs] == [
        transform.__getstate__() for transform in ours
    ]


def test_every_class_that_we_share_with_v2_converts():
    needed = {"size": 8, "padding": 1, "degrees": 10, "bits": 3, "threshold": 3, "sharpness_factor": 2}
    needed |= {"kernel_size": 3, "mean": [1], "std": [1], "dtype": torch.float32, "transforms": [v2.RGB()]}
    needed |= {"lambd": abs, "min_size": 3, "max_size": 9, "target_size": (3, 3), "format": "XYWH"}
    for name in set(T.__all__) & set(dir(v2)):
        kind = getattr(v2, name)
        if isinstance(kind, type) and issubclass(kind, v2.Transform) and kind is not v2.Transform:
            parameters = inspect.signature(kind.__init__).parameters.values()
            arguments = {
                p.name: needed[p.name] for p in parameters if p.name in needed and p.default is p.empty
            }
            assert type(T.from_torchvision(kind(**arguments))) is getattr(T, name)


def test_v2_samples_keep_their_boxes_and_masks():
    boxes = tv_tensors.BoundingBoxes([[2.0, 3, 20, 25], [0, 0, 1, 1]], format="XYXY", canvas_size=(29, 37))
    masks = tv_tensors.Mask(torch.arange(2 * 29 * 37).reshape(2, 29, 37).to(torch.uint8))
    target = {"boxes": boxes, "masks": masks, "labels": torch.tensor([4, 5])}
    pad = v2.Pad(2, fill={tv_tensors.Mask: 255, "others": 1})
    steps = [pad, v2.CenterCrop(20), v2.Identity(), v2.SanitizeBoundingBoxes(), v2.ToImage()]
    theirs = v2.Compose([*steps, v2.ConvertImageDtype()])
    got, want = T.from_torchvision(theirs)(hr.open_rgb(FILE), target), theirs(pillow(), target)
    torch.testing.assert_close(got, want, rtol=0, atol=0)


def test_presets_of_weights(device):
    for weights in (
        models.ResNet50_Weights.IMAGENET1K_V2,
        models.EfficientNet_B0_Weights.DEFAULT,
        models.detection.FasterRCNN_ResNet50_FPN_Weights.DEFAULT,
        models.segmentation.FCN_ResNet50_Weights.DEFAULT,
    ):
        preset = weights.transforms()
        assert results(preset, device) == their_results(preset), weights
        batch = hr.stack(T.from_torchvision(preset)(hr.Batch([FILE])), device=device)
        assert {key(torch.from_dlpack(batch)[0])} == their_results(preset)
    floats = torch.rand(3, 5, 4)
    detection = T.from_torchvision(models.detection.SSD300_VGG16_Weights.DEFAULT.transforms())
    assert torch.equal(detection(floats), floats)


def test_timms_evaluation_and_training(device):
    create_transform = pytest.importorskip("timm.data").create_transform
    fixed = {"scale": (2, 2), "ratio": (0.5, 2), "hflip": 1, "color_jitter": None}
    for options in {}, {"crop_mode": "squash"}, {"is_training": True, **fixed}:
        transform = create_transform(16, interpolation="bicubic", **options)
        assert results(transform, device) == their_results(transform), options


def test_users_callables_and_subclasses_are_kept():
    class Mine(v1.CenterCrop):
        def forward(self, image):
            return super().forward(image).rotate(90)

    def stack(crops):
        return torch.stack([v1.ToTensor()(crop) for crop in crops])

    members = [Mine(20), v1.Compose([]), lambda image: image.convert("L"), v1.TenCrop(8), v1.Lambda(stack)]
    theirs = v1.Compose(members[:])
    ours = T.from_torchvision(theirs)
    assert torch.equal(ours(hr.open_rgb(FILE)), theirs(pillow()))
    assert ours.transforms[0] is members[0]
    assert theirs.transforms == members
    assert T.from_torchvision(v2.Lambda(len, str))(["abc", 1]) == [3, 1]


def test_what_cannot_be_converted_is_named():
    theirs = v1.Compose([v1.Resize(8), v1.RandomApply([v2.AugMix()]), v1.ElasticTransform()])
    with pytest.raises(ValueError, match="torchvision's AugMix; torchvision's ElasticTransform"):
        T.from_torchvision(theirs)
    with pytest.raises(ValueError, match="VideoClassification"):
        T.from_torchvision(models.video.R3D_18_Weights.DEFAULT.transforms())
    with pytest.raises(ValueError, match=r"Normalize \(.*std holds 0"):
        T.from_torchvision(v1.Normalize([0], [0]))
    for wrong in None, abs, v1.Resize, models.ResNet50_Weights.DEFAULT.transforms:
        with pytest.raises(TypeError, match="pass a transform that torchvision or timm built"):
            T.from_torchvision(wrong)
