"""`wrap_dataset` against the datasets that it was given."""

import io
import pickle
import threading

import headrace as hr
import PIL.Image
import pytest
import torch
from headrace.torch import DataLoader, wrap_dataset
from loader_support import FILES, assert_right, epoch, expected, fixed
from torch.utils.data import ChainDataset, ConcatDataset, Subset
from torchvision import datasets, tv_tensors
from torchvision import transforms as v1
from torchvision.transforms import v2
from tracing_support import Theirs, TheirStream, assert_same, next_draws, seed_all


@pytest.fixture
def folder(tmp_path):
    for index, data in enumerate(FILES):
        (tmp_path / f"{index:02}").mkdir()
        (tmp_path / f"{index:02}" / "a.jpg").write_bytes(data)
    return tmp_path


def test_nested_datasets_become_lazy_and_are_not_changed(folder, device):
    transform = fixed(v2)
    photos = datasets.ImageFolder(folder, transform)
    for_v2 = datasets.wrap_dataset_for_transforms_v2(datasets.ImageFolder(folder, transform))
    nested = ConcatDataset([Subset(photos, [3, 1]), Subset(for_v2, [5]), Theirs(transform)])
    before = [dict(vars(dataset)) for dataset in (photos, for_v2, nested)]
    for dataset in wrap_dataset(nested), pickle.loads(pickle.dumps(wrap_dataset(nested))):
        loader = DataLoader(dataset, 4, num_workers=1, device=device, strict=True)
        assert_right(loader, [3, 1, 5, *range(12)])
    assert [vars(dataset) for dataset in (photos, for_v2, nested)] == before
    assert [type(nested[index][0]) for index in range(4)] == [torch.Tensor] * 4


def test_attributes_pass_through(folder):
    photos = datasets.ImageFolder(folder, fixed(v2))
    wrapped = wrap_dataset(photos)
    assert (len(wrapped), wrapped.classes) == (12, photos.classes)
    assert wrapped.samples is photos.samples
    assert wrap_dataset(wrapped) is wrapped
    wrapped.transform = v1.CenterCrop(5)
    assert (type(wrapped[0][0]), wrapped[0][0].size) == (hr.Image, (5, 5))
    assert photos.transform is wrapped.transform
    photos.transform.size = (3, 3)
    assert wrapped[0][0].size == (3, 3)
    del wrapped.classes
    assert not hasattr(photos, "classes")
    with pytest.raises(AttributeError, match="colour"):
        _ = wrapped.colour
    with pytest.raises(TypeError, match="got a str; pass a dataset"):
        wrap_dataset("photos/")


def test_iterable_datasets(device):
    dataset = pickle.loads(pickle.dumps(wrap_dataset(ChainDataset([TheirStream(fixed(v2))] * 2))))
    assert_right(DataLoader(dataset, 5, device=device, strict=True), [*range(12)] * 2)
    for _ in dataset:
        assert not isinstance(PIL.Image.open(io.BytesIO(FILES[0])), hr.Image)


def test_other_threads_keep_pillow_and_batched_fetching_is_kept():
    class Batched(Theirs):
        def __getitems__(self, indices):
            elsewhere = []
            thread = threading.Thread(target=lambda: elsewhere.append(self[0][0]))
            thread.start()
            thread.join()
            return [(isinstance(self[n][0], hr.Image), isinstance(elsewhere[0], hr.Image)) for n in indices]

    assert wrap_dataset(Batched(lambda image: image)).__getitems__([0]) == [(True, False)]


@pytest.mark.parametrize("workers", [0, 2])
def test_the_same_seed_gives_the_datasets_own_batches(device, workers):
    create_transform = pytest.importorskip("timm.data").create_transform
    options = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.5, "re_mode": "pixel"}
    dataset = Theirs(create_transform(16, is_training=True, **options))
    options = {"batch_size": 5, "shuffle": True, "num_workers": workers}
    seed_all(0)
    before = epoch(torch.utils.data.DataLoader(dataset, **options))
    for loader in (
        torch.utils.data.DataLoader(wrap_dataset(dataset), **options),
        DataLoader(wrap_dataset(dataset), device=device, strict=True, **options),
    ):
        seed_all(0)
        assert_same(epoch(loader), before)


def test_a_seed_of_ours_fixes_the_draws_of_every_generator():
    class Drawing(Theirs):
        def __getitem__(self, index):
            return next_draws()

    def draws(seed):
        with hr.seed(seed):
            return [number for index in range(2) for number in wrap_dataset(Drawing(None))[index]]

    assert draws(1) == draws(1)
    assert len({*draws(1), *draws(2)}) == 12


def test_draws_do_not_depend_on_the_batch_size(device):
    dataset = wrap_dataset(Subset(Theirs(v1.Compose([v1.RandomResizedCrop(8), v1.ToTensor()])), [0] * 6))
    first, second = (epoch(DataLoader(dataset, size, device=device, seed=1))[0] for size in (2, 3))
    assert torch.equal(first, second)
    assert len(first.unique(dim=0)) == 6


@pytest.mark.parametrize("base", [object, torch.nn.Module])
def test_composes_inside_a_users_transform_stay_lazy(device, base):
    class TwoViews(base):
        def __init__(self):
            super().__init__()
            self.first, self.others = fixed(v2), [fixed(v2)]

        def __call__(self, image):
            return self.first(image), self.others[0](image)

    (((first, second), _),) = DataLoader(wrap_dataset(Theirs(TwoViews())), 12, device=device, strict=True)
    assert torch.equal(first.cpu(), expected(range(12)))
    assert torch.equal(first, second)


def test_what_is_not_recorded_is_slow_but_right(device):
    dataset = Theirs(v2.Compose([lambda image: image.quantize(64).convert("RGB"), fixed(v2)]))
    with pytest.warns(UserWarning, match="decoded on the CPU"):
        images, _ = epoch(DataLoader(wrap_dataset(dataset), 12, device=device))
    assert torch.equal(images, torch.stack([dataset[index][0] for index in range(12)]))


def test_a_dataset_that_reseeds_torch_keeps_its_pairs_together(device):
    class Pairs(Theirs):
        def __getitem__(self, index):
            torch.manual_seed(index)
            image, _ = super().__getitem__(index)
            torch.manual_seed(index)
            return image, super().__getitem__(index)[0]

    images, masks = epoch(DataLoader(wrap_dataset(Pairs(v1.RandomCrop(8))), 12, device=device))
    assert torch.equal(images, masks.cpu())


def test_a_dataset_that_closes_its_file_is_not_copied():
    class Closing(Theirs):
        def __del__(self):
            self.file.close()

    dataset = Closing(fixed(v2))
    dataset.file = io.BytesIO()
    assert torch.equal(wrap_dataset(dataset)[3][0], expected([3])[0])
    assert not dataset.file.closed


def test_coco_detection_gives_torchvisions_images_boxes_and_masks(shared_data, device):
    pytest.importorskip("pycocotools")
    transform = v2.Compose(
        [
            v2.Resize(150, max_size=220),
            v2.RandomHorizontalFlip(1),
            v2.Pad(4, fill={tv_tensors.Mask: 0, "others": 114}),
            v2.CenterCrop(140),
            v2.SanitizeBoundingBoxes(),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
        ]
    )
    coco = shared_data / "coco"
    plain = datasets.CocoDetection(coco / "images", coco / "instances.json", transforms=transform)
    dataset = datasets.wrap_dataset_for_transforms_v2(plain, target_keys=["boxes", "masks", "labels"])
    annotated = [index for index, number in enumerate(plain.ids) if plain.coco.getAnnIds(number)]
    options = {"sampler": annotated, "num_workers": 1, "device": device, "strict": True}
    loader = DataLoader(wrap_dataset(dataset), 4, collate_fn=list, **options)
    samples = [sample for batch in loader for sample in batch]
    assert len(samples) > 4
    for index, sample in zip(annotated, samples, strict=True):
        assert sample[0].device == torch.device(device)
        torch.testing.assert_close(sample, dataset[index], rtol=0, atol=0, check_device=False)
