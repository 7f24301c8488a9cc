"""The originals of the pickles in stored/converted-0.1.0.zip. Running this file under 0.1.0 wrote them."""

import pickle
import zipfile
from pathlib import Path

import torch
from timm import data as timm
from timm.data import transforms as timms
from timm.data.random_erasing import RandomErasing
from torchvision import models
from torchvision import transforms as v1
from torchvision.transforms import v2
from tracing_support import Theirs, TheirStream

ARCHIVE = Path(__file__).with_name("stored") / "converted-0.1.0.zip"


def fixed():
    """These draw nothing."""
    return {
        "v1": v1.Compose(
            [v1.Resize(20), v1.CenterCrop(16), v1.PILToTensor(), v1.ConvertImageDtype(torch.half)]
        ),
        "v2": v2.Compose([v2.Resize((9, 7)), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]),
        "classification": models.ResNet50_Weights.IMAGENET1K_V2.transforms(),
        "detection": models.detection.SSD300_VGG16_Weights.DEFAULT.transforms(),
        "segmentation": models.segmentation.FCN_ResNet50_Weights.DEFAULT.transforms(resize_size=24),
        "timm-eval": timm.create_transform(16, interpolation="bicubic"),
        "timm-border": timm.create_transform(16, crop_mode="border", crop_border_pixels=2),
        "timm-to-tensor": timms.ToTensor(torch.float16),
    }


def drawing():
    """These were stored with ports of their random steps, and open as the originals."""
    train = {"is_training": True, "hflip": 0, "re_prob": 0.9, "interpolation": "random"}
    return {
        "v1-rand-augment": v1.RandAugment(3, 12, interpolation=v1.InterpolationMode.BILINEAR, fill=[1, 2, 3]),
        "v1-trivial-augment": v1.TrivialAugmentWide(11),
        "v1-auto-augment": v1.AutoAugment(v1.AutoAugmentPolicy.SVHN),
        "timm-rand-augment": timm.create_transform(
            16, auto_augment="rand-m9-mstd0.5", re_mode="pixel", **train
        ),
        "timm-auto-augment": timm.create_transform(16, auto_augment="v0", re_mode="rand", **train),
        "timm-keep-ratio": timm.create_transform(16, train_crop_mode="rkrr", color_jitter=None, **train),
        "timm-erasing": v1.Compose([v1.ToTensor(), RandomErasing(1, mode="pixel", device="cpu")]),
    }


if __name__ == "__main__":
    from headrace.torch import wrap_dataset
    from headrace.transforms import from_torchvision

    stored = {name: from_torchvision(original) for name, original in (fixed() | drawing()).items()}
    stored["timm-erasing"].transforms[1].original.device = "cuda"  # timm's default, which 0.1.0 did not read
    stored["dataset"] = wrap_dataset(Theirs(fixed()["timm-border"]))
    stored["stream"] = wrap_dataset(TheirStream(fixed()["v1"]))
    with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in stored.items():
            archive.writestr(name, pickle.dumps(value))
