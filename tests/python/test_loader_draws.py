"""Draws depend on the seed, the epoch, the rank and the position, and on nothing else."""

import pickle

import headrace as hr
import pytest
import torch
from headrace.torch import DataLoader
from loader_support import FILES, Photos, Streamed, augment, epoch
from torch.utils.data import BatchSampler, ConcatDataset, DistributedSampler, IterableDataset, Subset

ONE_PHOTO = Photos(augment(), FILES[:1] * 12)


@pytest.fixture
def make(device):
    return lambda dataset=ONE_PHOTO, batch_size=4, **options: DataLoader(
        dataset, batch_size, device=device, **options
    )


def draws(loader):
    return [image.numpy().tobytes() for image in epoch(loader)[0]]


def all_differ(*passes):
    images = [image for images in passes for image in images]
    return len(set(images)) == len(images)


def test_workers_and_batch_size_change_nothing(make):
    def two_epochs(**options):
        loader = make(seed=1, **options)
        return draws(loader), draws(loader)

    first = two_epochs()
    assert all_differ(*first, draws(make(seed=2)))
    assert two_epochs(num_workers=1, batch_size=5) == first
    assert two_epochs(num_workers=2, persistent_workers=True) == first
    assert two_epochs(dataset=Subset(ONE_PHOTO, range(12)), batch_size=3) == first
    assert two_epochs(sampler=[0] * 12, on_error="skip") == first


def test_the_default_seed_follows_torchs(make):
    def run(seed):
        torch.manual_seed(seed)
        return draws(make()), draws(make())

    assert run(1) == run(1)
    assert all_differ(*run(1), *run(2))
    made_earlier = make()
    torch.manual_seed(1)
    assert draws(made_earlier) == run(1)[0]
    assert draws(make(generator=torch.Generator().manual_seed(1))) == run(1)[0]


@pytest.mark.parametrize("nested", [False, True])
def test_the_epoch_follows_set_epoch_or_counts(make, nested):
    counting = make(seed=1)
    epochs = [draws(counting) for _ in range(4)]
    sampler = DistributedSampler(ONE_PHOTO, 1, 0)
    options = (
        {"batch_size": 1, "batch_sampler": BatchSampler(sampler, 4, False)}
        if nested
        else {"sampler": sampler}
    )
    loader = make(seed=1, **options)
    assert [draws(loader), draws(loader)] == epochs[:2]
    for number in (0, 0, 2, 2):
        sampler.set_epoch(number)
        assert draws(loader) == epochs[number]
    assert draws(loader) == epochs[3]
    assert type(pickle.loads(pickle.dumps(sampler.epoch))) is int
    loader.set_epoch(1)
    assert (draws(loader), sampler.epoch) == (epochs[1], 1)
    counting.set_epoch(2)
    assert [draws(counting), draws(counting)] == epochs[2:]


def test_ranks_differ(make, monkeypatch):
    assert all_differ(
        *(draws(make(seed=1, sampler=DistributedSampler(ONE_PHOTO, 2, rank))) for rank in (0, 1))
    )
    first = draws(make(seed=1))
    monkeypatch.setenv("RANK", "1")
    assert all_differ(first, draws(make(seed=1)))


def test_iterable_datasets_differ_between_workers_and_epochs(make):
    def two_epochs(**options):
        loader = make(Streamed(ONE_PHOTO), seed=1, num_workers=2, **options)
        return draws(loader), draws(loader)

    first = two_epochs()
    assert all_differ(*first)
    assert two_epochs(persistent_workers=True) == first


def test_collate_fn_has_draws_of_its_own(make):
    def collate_fn(samples):
        return torch.stack([augment()(image) for image, _ in samples]), torch.zeros(len(samples))

    pictures = Photos(lambda image: image, ONE_PHOTO.files)
    first = draws(make(pictures, seed=1, collate_fn=collate_fn))
    assert all_differ(first, draws(make(seed=1)))
    assert draws(make(pictures, seed=1, collate_fn=collate_fn, num_workers=2)) == first


def test_a_dataset_that_rewinds_torch_gets_the_same_draw_again(make):
    transform, photo = augment(), hr.open_rgb(FILES[0])

    def twice(image):
        state = torch.get_rng_state()
        first = transform(image)
        torch.set_rng_state(state)
        return first, transform(image)

    class Reseeding(torch.utils.data.Dataset):
        def __len__(self):
            return 4

        def __getitem__(self, index):
            torch.manual_seed(index)
            first = transform(photo)
            torch.manual_seed(index)
            return first, transform(photo)

    class Holding(IterableDataset):
        def __init__(self):
            self.transform = twice

        def __iter__(self):
            return (self.transform(photo) for _ in range(4))

    for dataset in (Reseeding(), Subset(ConcatDataset([Reseeding()]), range(4)), Holding()):
        for workers in (0, 1):
            ((images, masks),) = make(dataset, num_workers=workers)
            assert torch.equal(images, masks)
            assert not torch.equal(images[0], images[1])
