"""Draws are independent, repeatable and paired wherever torchvision's are, and `seed=` always counts."""

import pickle
import random

import headrace as hr
import numpy as np
import pytest
import torch
from headrace import transforms as T
from headrace.torch import DataLoader, wrap_dataset
from loader_support import FILES, Photos, Streamed, augment, epoch
from PIL import Image
from torch.utils.data import BatchSampler, DistributedSampler, Subset
from torchvision.transforms import v2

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
    assert draws(make(generator=torch.Generator().manual_seed(1), num_workers=1)) == run(1)[0]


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


def test_without_a_seed_the_workers_change_nothing_either(make):
    def two_epochs(workers):
        torch.manual_seed(0)
        loader = make(Photos(augment()), shuffle=True, num_workers=workers)
        return draws(loader), draws(loader), torch.rand(()).item()

    assert two_epochs(0) == two_epochs(2)


@pytest.mark.parametrize("options", [{}, {"num_workers": 1, "persistent_workers": True}], ids=str)
def test_loaders_and_passes_are_independent(make, options):
    torch.manual_seed(0)
    pair = make(**options), make(**options)
    passes = [list(zip(*pair, strict=True)) for _ in range(2)]
    assert all_differ(*(draws(batches) for both in passes for batches in zip(*both, strict=True)))


@pytest.mark.parametrize("workers", [0, 1])
def test_loaders_with_equal_generators_draw_alike_only_where_torchs_do(make, workers):
    def are_alike(loader_class, module):
        dataset = Calling(lambda index: (steps(module)(PICTURE), index))
        options = ({"generator": torch.Generator().manual_seed(1), "num_workers": workers} for _ in range(2))
        first, second = (draws(loader_class(dataset, 4, **each)) for each in options)
        return first == second

    assert are_alike(make, T) == are_alike(torch.utils.data.DataLoader, v2) == bool(workers)


PICTURE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8))


class Calling(torch.utils.data.Dataset):
    def __init__(self, function):
        self.function = function

    def __len__(self):
        return 6

    def __getitem__(self, index):
        return self.function(index)


def steps(module, *between):
    crop, flip = module.RandomCrop(8), module.RandomHorizontalFlip()
    return module.Compose([module.RandomCrop(100), *between, flip, crop, module.PILToTensor()])


def seeded_again(first, second, index):
    seed = torch.default_generator.manual_seed
    return [(seed(index), step(PICTURE))[1] for step in (first, second)]


def rewound(first, second, index):
    state = torch.get_rng_state()
    image = first(PICTURE)
    torch.set_rng_state(state)
    return image, second(PICTURE)


def forked(first, second, index):
    with torch.random.fork_rng(devices=[]):
        image = first(PICTURE)
    return image, second(PICTURE)


def rewound_after_a_draw(first, second, index):
    torch.rand(3)
    return rewound(first, second, index)


@pytest.mark.parametrize("pairing", [seeded_again, rewound, forked, rewound_after_a_draw])
@pytest.mark.parametrize("module", [T, v2], ids=["native", "wrapped"])
def test_any_rewinding_of_torch_pairs_an_image_and_its_mask(make, pairing, module):
    first = steps(module, module.RandomApply([module.RandomVerticalFlip()]))
    second = steps(module, lambda x: x, module.RandomApply([lambda x: x, module.RandomVerticalFlip()]))
    dataset = Calling(lambda index: pairing(first, second, index))
    dataset = dataset if module is T else wrap_dataset(dataset)
    loaders = [make(dataset, 6), make(dataset, 6, seed=1, num_workers=1), make(Streamed(dataset), 6)]
    with hr.seed(1):
        alone = torch.utils.data.default_collate([dataset[index] for index in range(6)])
    for ((images, masks),) in *loaders, [alone]:
        assert torch.equal(images, masks)
        assert len(images.unique(dim=0)) == 6


def test_a_state_kept_from_an_earlier_batch_pairs_too(make):
    transform, states = steps(T), []

    def pairs(index):
        torch.set_rng_state(states.pop()) if index % 2 else states.append(torch.get_rng_state())
        return transform(PICTURE), index

    images = draws(make(Calling(pairs), 1))
    assert images[::2] == images[1::2]
    assert all_differ(images[::2])


def seed_with_zero(*_):
    torch.manual_seed(0)


@pytest.mark.parametrize("where", ["before the pass", "in the pass", "worker", "sample", "each index"])
def test_seeding_torch_repeats_a_pass_wherever_it_does_in_torch(make, where):
    def two_passes(loader_class, module):
        transform = steps(module)

        def get(index):
            if where in ("sample", "each index"):
                torch.manual_seed(index * (where == "each index"))
            return transform(PICTURE), index

        def one_pass():
            if where == "before the pass":
                seed_with_zero()
            batches = iter(loader)
            if where == "in the pass":
                seed_with_zero()
            return draws(batches)

        seed_with_zero()
        options = {"num_workers": 1, "worker_init_fn": seed_with_zero} if where == "worker" else {}
        loader = loader_class(Calling(get), 4, **options)
        images = one_pass() + one_pass()
        return [images.index(image) for image in images]

    assert two_passes(make, T) == two_passes(torch.utils.data.DataLoader, v2)


@pytest.mark.parametrize("module", [T, v2], ids=["native", "wrapped"])
def test_a_seed_fixes_every_generator_for_each_sample_and_restores_it(make, module):
    def others():
        return torch.tensor([random.random(), np.random.rand(), torch.rand(()).item()])

    transform = steps(module)
    dataset = wrap_dataset(Calling(lambda index: (transform(PICTURE), others())))

    def run(seed, **options):
        return epoch(make(dataset, seed=seed, **options))

    def after(action):
        for seeding in random.seed, np.random.seed, torch.manual_seed:
            seeding(0)
        action()
        return others()

    images, numbers = run(1)
    assert len(numbers.unique()) == 18
    assert all(map(torch.equal, run(1, num_workers=2, batch_size=2), (images, numbers)))
    assert not any(map(torch.equal, run(2), (images, numbers)))
    assert torch.equal(after(lambda: run(1)), after(lambda: list(torch.utils.data.DataLoader([0]))))


def test_a_seed_counts_where_the_dataset_seeds_torch_itself(make):
    transform = steps(T)
    dataset = Calling(lambda index: (torch.manual_seed(index) and transform(PICTURE), index))
    loader = make(dataset, seed=1)
    first = draws(loader)
    assert draws(loader) == first
    assert all_differ(first, draws(make(dataset, seed=2)))


@pytest.mark.parametrize("workers", [0, 2])
def test_the_dataset_and_the_sampler_draw_in_torchs_order_with_the_loop(make, workers):
    class Drawing:
        def __iter__(self):
            return (torch.randint(6, (2,)).tolist() for _ in range(12))

    def run(loader_class):
        torch.manual_seed(0)
        dataset = Calling(lambda index: (T.PILToTensor()(PICTURE), index + torch.rand(())))
        loader = loader_class(dataset, 1, batch_sampler=Drawing(), num_workers=workers)
        return [(numbers.tolist(), torch.rand(()).item()) for _, numbers in loader]

    assert run(make) == run(torch.utils.data.DataLoader)


@pytest.mark.parametrize("order", [1, -1])
def test_rewinding_torch_in_the_loop_pairs_two_loaders(make, order):
    first, second = [iter(make()), iter(make())][::order]
    images, masks = [], []
    for _ in range(3):
        with torch.random.fork_rng(devices=[]):
            images += draws([next(first)])
        masks += draws([next(second)])
    assert images == masks
    assert all_differ(images)
