"""What the draws depend on, inside and outside `hr.seed`."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import headrace as hr
import PIL.Image
import pytest
import torch
from headrace import transforms as T
from headrace._runtime import _random

IMAGE = hr.from_array(PIL.Image.new("L", (2000, 2000)))
CROP = T.RandomCrop(1)

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def place(image):
    return int(-image.matrix[0, 2]), int(-image.matrix[1, 2])


def draw(_=None):
    return place(CROP(IMAGE))


def seeded(n, count=3):
    with hr.seed(n):
        return [draw() for _ in range(count)]


def in_forks(function, count=3):
    context = multiprocessing.get_context("fork")
    queue, results = context.SimpleQueue(), []
    for _ in range(count):
        child = context.Process(target=lambda: queue.put(function()))
        child.start()
        child.join()
        assert child.exitcode == 0
        results.append(queue.get())
    return results


def test_draws_depend_on_the_seed_alone():
    first = seeded(5)
    torch.manual_seed(1)
    state = torch.get_rng_state()
    assert seeded(5) == first
    assert torch.equal(torch.get_rng_state(), state)
    assert in_forks(lambda: seeded(5), 1) == [first]
    assert len({*first, *seeded(6), *seeded(-5), *seeded(2**64 - 1)}) == 12


def test_blocks_nest_and_can_be_entered_again():
    block = hr.seed(5)
    with block:
        outer = [draw()]
        with block:
            assert draw() == outer[0]
        with pytest.raises(KeyError), hr.seed(6):
            {}[draw()]
        outer += [draw(), draw()]
    assert outer == seeded(5)


def test_a_block_belongs_to_its_thread():
    with ThreadPoolExecutor(4) as pool, hr.seed(5):
        assert list(pool.map(seeded, range(20))) == [seeded(n) for n in range(20)]
        others = list(pool.map(draw, range(20)))
        assert len({*others, draw()}) == 21
        assert draw() == seeded(5)[1]


def test_draws_do_not_depend_on_how_transforms_are_grouped():
    first = T.RandomCrop(1000)
    results = []
    for transform in (
        T.Compose([first, CROP]),
        T.Compose([first, lambda x: x, CROP]),
        lambda x: CROP(first(x)),
    ):
        with hr.seed(2):
            results.append((place(transform(IMAGE)), draw()))
    assert results[0] == results[1] == results[2]


def test_a_samples_draw_depends_on_the_seed_and_its_index():
    def places(first, count):
        with _random.seed_at(9, first):
            return [place(image) for image in CROP(hr.Batch([IMAGE] * count))]

    whole = places(0, 10)
    assert len(set(whole)) == 10
    assert places(0, 4) + places(4, 6) == whole
    assert seeded(9)[0] == whole[0]
    with _random.seed_at(9, 7):
        assert draw() == whole[7]


def test_derived_seeds_differ():
    parts = [(), (0,), (0, 0), (0, 1), (1, 0), (1, 1), (0, 0, 0), (-1, 0)]
    assert len({_random.derive(*part) for part in parts}) == len(parts)


def test_unseeded_draws_follow_torch():
    def run(n):
        torch.manual_seed(n)
        return [draw() for _ in range(3)]

    assert run(1) == run(1)
    assert len({*run(1), *run(2)}) == 6


def test_forked_processes_differ_until_they_are_seeded():
    torch.manual_seed(0)
    assert len({*in_forks(draw), draw()}) == 4
    assert len(set(in_forks(lambda: draw(torch.manual_seed(77))))) == 1

    def inside_a_block():
        with hr.seed(3):
            return [*in_forks(draw), draw()]

    assert len(set(inside_a_block())) == 4
    assert inside_a_block() == inside_a_block()


class Draws(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return draw()


@pytest.mark.parametrize("persistent", [False, True])
def test_workers_and_epochs_differ_under_torchs_loader(persistent):
    def two_epochs():
        torch.manual_seed(0)
        options = {"num_workers": 2, "persistent_workers": persistent, "multiprocessing_context": "fork"}
        loader = torch.utils.data.DataLoader(Draws(), batch_size=None, **options)
        return [tuple(sample) for _ in range(2) for sample in loader]

    first = two_epochs()
    assert len(set(first)) == 8
    assert two_epochs() == first


@pytest.mark.parametrize(("n", "error"), [(1.5, TypeError), (None, TypeError), (2**64, ValueError)])
def test_bad_seeds(n, error):
    with pytest.raises(error, match=f"seed: got {n}"):
        hr.seed(n)
