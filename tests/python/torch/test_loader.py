"""The loader gives torch's batches, with tensors on the device."""

import dataclasses
import inspect
import random
import subprocess
import sys
import warnings
from collections import OrderedDict, namedtuple

import headrace as hr
import numpy as np
import pytest
import torch
from headrace import transforms as T
from headrace.torch import DataLoader
from loader_support import FILES, Photos, Streamed, assert_right, augment, epoch, expected, fixed
from torch.utils.data import default_collate, get_worker_info
from torchvision import tv_tensors
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

with_and_without_workers = pytest.mark.parametrize("workers", [0, 2])
Pair = namedtuple("Pair", "image label")


@dataclasses.dataclass(frozen=True)
class Frozen:
    images: object


class Holder:
    def __init__(self, images):
        self.images = images


@pytest.fixture
def gpu(device):
    if device == "cpu":
        pytest.skip("needs a GPU")
    return device


@with_and_without_workers
@pytest.mark.parametrize("drop_last", [False, True])
def test_equals_torchs_loader_with_pillow(tmp_path, device, workers, drop_last):
    for number, data in enumerate(FILES):
        (tmp_path / str(number % 3)).mkdir(exist_ok=True)
        (tmp_path / str(number % 3) / f"{number}.jpg").write_bytes(data)
    options = {"batch_size": 5, "shuffle": True, "drop_last": drop_last, "num_workers": workers}
    torch.manual_seed(3)
    theirs = list(torch.utils.data.DataLoader(ImageFolder(tmp_path, fixed(v2)), **options))
    torch.manual_seed(3)
    dataset = ImageFolder(tmp_path, fixed(), loader=hr.open_rgb)
    loader = DataLoader(dataset, device=device, pin_memory=True, strict=True, **options)
    assert loader.dataset is dataset
    assert len(loader) == len(theirs)
    for ours, (images, labels) in zip(loader, theirs, strict=True):
        assert type(ours) is list
        assert type(ours[0]) is torch.Tensor
        assert ours[0].device == torch.device(device)
        assert torch.equal(ours[0].cpu(), images)
        assert torch.equal(ours[1], labels)
        assert ours[1].is_pinned() == (device != "cpu")


@with_and_without_workers
def test_lazy_values_are_found_in_any_structure(device, workers):
    def collate_fn(samples):
        images, labels = default_collate(samples)
        return OrderedDict(
            pair=Pair(images, labels),
            frozen=Frozen(torch.stack([image for image, _ in samples[::-1]])),
            holder=Holder(tuple(image for image, _ in samples)),
            again=images,
            picture=hr.open_rgb(FILES[0]),
            clip=fixed()(hr.Batch([FILES[:2], FILES[2:4]])),
            text=["a", b"b", None],
        )

    batch = next(iter(DataLoader(Photos(), 3, num_workers=workers, collate_fn=collate_fn, device=device)))
    assert type(batch) is OrderedDict
    assert batch["again"] is batch["pair"].image
    assert batch["text"] == ["a", b"b", None]
    assert type(batch["holder"].images) is tuple
    picture = v2.functional.pil_to_tensor(hr.open_rgb(FILES[0]))
    for tensor, right in [
        (batch["pair"].image, expected([0, 1, 2])),
        (batch["frozen"].images, expected([2, 1, 0])),
        (batch["clip"], expected(range(4)).unflatten(0, (2, 2))),
        (batch["picture"], picture),
        *zip(batch["holder"].images, expected([0, 1, 2]), strict=True),
    ]:
        assert (type(tensor), tensor.device) == (torch.Tensor, torch.device(device))
        assert torch.equal(tensor.cpu(), right)


def test_other_tensors_arrive_unchanged_and_small_ones_without_shared_files(device):
    small = [
        torch.tensor(1.5, dtype=torch.bfloat16),
        torch.tensor([True, False]),
        torch.empty(0, 4),
        torch.arange(9)[3:5],
        torch.arange(6).view(2, 3).t(),
        torch.arange(6)[::2],
        tv_tensors.BoundingBoxes([[1, 2, 3, 4]], format="XYWH", canvas_size=(9, 8)),
    ]
    large = [torch.arange(1 << 18), torch.ones(1 << 19)]
    loader = DataLoader(
        torch.arange(4),
        4,
        num_workers=1,
        collate_fn=lambda _: [t.clone() for t in large] + small,
        device=device,
    )
    (batch,) = loader
    for got, sent in zip(batch, large + small, strict=True):
        assert (type(got), got.dtype, got.is_cpu) == (type(sent), sent.dtype, True)
        assert torch.equal(got, sent)
    assert not any(tensor.is_shared() for tensor in batch[2:])
    assert (batch[-1].canvas_size, batch[-1].format) == ((9, 8), small[-1].format)


@with_and_without_workers
def test_no_batching_and_batch_samplers(device, workers):
    samples = list(DataLoader(Photos(), batch_size=None, num_workers=workers, device=device))
    assert [label for _, label in samples] == list(range(12))
    assert torch.equal(torch.stack([image for image, _ in samples]).cpu(), expected(range(12)))
    loader = DataLoader(Photos(), batch_sampler=[[4], [1, 1, 7]], num_workers=workers, device=device)
    assert [len(images) for images, _ in loader] == [1, 3]
    assert_right(loader, [4, 1, 1, 7])


@with_and_without_workers
def test_getitems_fetches_whole_batches(device, workers):
    class Batched(Photos):
        def __getitems__(self, indices):
            return self.transform(hr.Batch([self.files[n] for n in indices])), torch.tensor(indices)

        __getitem__ = None

    assert_right(DataLoader(Batched(), 5, num_workers=workers, collate_fn=tuple, device=device), range(12))


@with_and_without_workers
@pytest.mark.parametrize("drop_last", [False, True])
def test_iterable_datasets_batch_as_in_torch(device, workers, drop_last):
    options = {"batch_size": 5, "num_workers": workers, "drop_last": drop_last}
    theirs = [batch.tolist() for batch in torch.utils.data.DataLoader(Streamed(range(12)), **options)]
    batches = list(DataLoader(Streamed(Photos()), device=device, **options))
    assert [labels.tolist() for _, labels in batches] == theirs
    assert_right(batches, [index for batch in theirs for index in batch])


def test_dtype_is_for_floats_and_memory_format_for_all(device):
    both = Photos(lambda image: (fixed()(image), T.PILToTensor()(image.resize((8, 6)))))
    loader = DataLoader(both, 4, device=device, dtype=torch.bfloat16, memory_format=torch.channels_last)
    (floats, integers), _ = next(iter(loader))
    assert torch.equal(floats.cpu(), expected(range(4)).bfloat16())
    assert (floats.dtype, integers.dtype) == (torch.bfloat16, torch.uint8)
    for tensor in floats, integers:
        assert tensor.stride() == torch.empty(tensor.shape, memory_format=torch.channels_last).stride()


def test_workers_see_the_users_dataset_and_torchs_seeds(device):
    class Draws(torch.utils.data.Dataset):
        def __getitem__(self, index):
            return self.mark, random.random(), np.random.rand(), torch.rand(()).item()

    def mark(worker):
        get_worker_info().dataset.mark = worker

    def run(kind, **options):
        torch.manual_seed(5)
        loader = kind(Draws(), None, sampler=range(4), num_workers=2, worker_init_fn=mark, **options)
        return list(loader), list(loader), torch.rand(()).item()

    assert run(DataLoader, device=device) == run(torch.utils.data.DataLoader)


def test_can_be_made_again_from_its_attributes(device):
    loader = DataLoader(Photos(augment()), 4, device=device, seed=2, on_error="skip", strict=True)
    names = inspect.signature(type(loader).__init__).parameters.keys() - {"batch_sampler"}
    assert names - vars(loader).keys() == {"self", "shuffle", "kwargs", "multiprocessing_context"}
    twin = type(loader)(**{name: value for name, value in vars(loader).items() if name in names})
    assert torch.equal(epoch(twin)[0], epoch(loader)[0])


def needs_pixels(image):
    return torch.tensor(np.asarray(image.resize((4, 4))))


@with_and_without_workers
def test_forced_pixels_warn_once_or_raise_and_name_the_line(device, workers):
    line = f"{__file__}:{needs_pixels.__code__.co_firstlineno + 1}"
    loader = DataLoader(Photos(needs_pixels), 4, num_workers=workers, device=device)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert len([*loader, *loader]) == 6
    assert sum(line in str(warning.message) for warning in caught) == 1
    with pytest.raises(RuntimeError, match=line):
        list(
            DataLoader(
                Photos(needs_pixels), 4, num_workers=workers, device=device, strict=True, on_error="skip"
            )
        )


def test_forcing_in_a_dataset_that_is_all_torchvisions_names_torchvisions_line(tmp_path, device):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "0.jpg").write_bytes(FILES[0])
    dataset = ImageFolder(tmp_path, v2.PILToTensor(), loader=hr.open_rgb)
    with pytest.warns(UserWarning, match=r"torchvision/transforms/\S+:\d+ needs"):
        list(DataLoader(dataset, num_workers=1, device=device))


@pytest.mark.parametrize(
    "option",
    [{"on_error": "ignore"}, {"dtype": torch.uint8}, {"memory_format": "NHWC"}, {"seed": 0.5}],
    ids=str,
)
def test_bad_arguments_are_named(option):
    ((name, value),) = option.items()
    with pytest.raises((ValueError, TypeError), match=f"DataLoader: {name} is {value!r}"):
        DataLoader(Photos(), **option)


def test_a_missing_gpu_raises_when_iteration_starts():
    loader = DataLoader(Photos(), device="cuda:99")
    with pytest.raises(hr.DeviceError):
        iter(loader)


@with_and_without_workers
def test_a_slow_stream_never_sees_a_batch_overwritten(gpu, workers):
    loader = DataLoader(Photos(), 4, sampler=list(range(12)) * 10, num_workers=workers, device=gpu)
    copies = []
    with torch.cuda.stream(torch.cuda.Stream(gpu)):
        for images, labels in loader:
            torch.cuda._sleep(20_000_000)
            copies.append((images.clone(), labels))
            del images
    torch.cuda.synchronize(gpu)
    assert_right(copies, list(range(12)) * 10)


def test_only_the_chosen_gpu_gets_a_context(gpu):
    script = """
import torch
from loader_support import Photos, assert_right
from headrace.torch import DataLoader
last = torch.cuda.device_count() - 1
assert_right(DataLoader(Photos(), 4, num_workers=1, pin_memory=True, device=last), range(12))
torch.cuda.set_device(last)
assert next(iter(DataLoader(Photos(), 4)))[0].device == torch.device("cuda", last)
assert [n for n in range(last + 1) if torch._C._cuda_hasPrimaryContext(n)] == [last]
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
