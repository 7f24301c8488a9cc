"""timm's own loader gives the same batches under Headrace, and nothing in it makes pixels."""

import pytest
import torch
from checks import jpeg
from parity import assert_same_batches

timm_data = pytest.importorskip("timm.data")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

AUGMENTED = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.7, "re_mode": "pixel"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("classes")
    for number in range(8):
        (root / str(number % 2)).mkdir(exist_ok=True)
        (root / str(number % 2) / f"{number}.jpg").write_bytes(jpeg(60 + number, 50 - number, number))
    return str(root)


def loader_of(folder, device, mixup=None, splits=0, **options):
    def make(workers):
        dataset = timm_data.create_dataset("", folder)
        return timm_data.create_loader(
            timm_data.AugMixDataset(dataset, splits) if splits else dataset,
            (3, 32, 32),
            4,
            collate_fn=mixup and timm_data.FastCollateMixup(num_classes=2, **mixup),
            num_aug_splits=splits,
            num_workers=workers,
            persistent_workers=False,
            device=torch.device(device),
            **{"is_training": True, **options},
        )

    return make


@pytest.mark.parametrize("prefetches", [False, True])
def test_randaugment_and_erasing(folder, device, prefetches):
    assert_same_batches(loader_of(folder, device, use_prefetcher=prefetches, **AUGMENTED), device)


@pytest.mark.parametrize("mode", ["batch", "pair", "elem", "half"])
def test_mixup_and_cutmix_in_the_collate(folder, device, mode):
    make = loader_of(folder, device, {"mixup_alpha": 0.8, "cutmix_alpha": 1.0, "mode": mode}, **AUGMENTED)
    assert_same_batches(make, device, workers=(0, 2) if mode == "batch" else (0,), epochs=3)


@pytest.mark.parametrize(
    "options",
    [
        {"is_training": False},
        {"is_training": False, "crop_mode": "border", "use_prefetcher": False},
        {"splits": 3},
        {"auto_augment": "augmix-m5-w4-d2", "interpolation": "random"},
        {"use_prefetcher": False, "re_prob": 1, "re_mode": "rand", "re_count": 3},
        {"use_prefetcher": False, "re_prob": 1, "re_mode": "const"},
    ],
    ids=str,
)
def test_other_options(folder, device, options):
    assert_same_batches(loader_of(folder, device, **options), device, workers=(0,))
