"""Damaged progressive files give Pillow's pixels or its refusal on the GPU, and leave their neighbours alone.

The variables are those of test_damage.py, so this tries 100,000 files for each source:

    HEADRACE_TEST_MUTANTS=100000 pytest -s --device=cuda tests/python/io/test_progressive_damage.py
"""

import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from unittest import mock

import headrace as hr
import pytest
import simulation
import test_damage
from checks import jpeg, pillow
from headrace._core import Routing
from mutations import MUTATIONS, change_symbols, damage_within_scan
from routes import forced_to_gpu, routed
from scan_scripts import progressive_files
from support import encode
from test_damage import IN_BATCH, MUTANTS, real, try_batches
from test_progressive import assert_like_pillow

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning")


def on_the_gpu(seeds, files, device):
    """The verdicts, and the loads of each decoder."""
    # Most other damage hits a marker, which the host sees.
    mutations = MUTATIONS + [damage_within_scan, damage_within_scan, change_symbols] * 8
    outcome = Counter()
    # Some of the batches have their scans walked on the host.
    for routing, share in (
        (Routing.GPU, [n for n in seeds if n % 5]),
        (Routing.SHARED, [n for n in seeds if n % 5 == 0]),
    ):
        with routed(routing) as counts, mock.patch.object(test_damage, "MUTATIONS", mutations):
            outcome += try_batches(share, files, device)
        outcome += counts
    return outcome


def check(outcome, mutants, device):
    print(f"{mutants} mutants: {dict(outcome)}")
    assert not [text for text in outcome if text.startswith("wrong")]
    assert outcome["equal"] > outcome["refused"] > 0
    assert device == "cpu" or outcome["progressive"] > mutants * 0.6


@pytest.mark.parametrize("source", ["generated", "photos"])
def test_mutants(source, device, request):
    if source == "generated":
        files = progressive_files(120, 90)
    else:
        photos = real(request.getfixturevalue("photos"))[: max(MUTANTS // 60, 1)]
        files = [encode(pillow(data), progressive=True, quality=95) for data in photos]
    seeds, attempt = range(-(-MUTANTS // IN_BATCH)), partial(on_the_gpu, files=files, device=device)
    if MUTANTS <= 5000:
        outcome = attempt(seeds)
    else:
        count = min(hr.settings.threads, 12)
        with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as processes:
            outcome = sum(processes.map(attempt, [seeds[i::count] for i in range(count)]), Counter())
    check(outcome, len(seeds) * IN_BATCH, device)


def test_mutants_on_the_simulated_gpu():
    seeds = range(-(-min(MUTANTS, 5000) // IN_BATCH))
    outcome = simulation.run(on_the_gpu, seeds, progressive_files(60, 45), "cuda:0", execute=True)
    check(outcome, len(seeds) * IN_BATCH, "cuda:0")


def test_scans_in_an_illogical_order(device):
    """libjpeg takes them as they come."""
    head, *scans = jpeg(50, 40, progressive=True, quality=95)[:-2].split(b"\xff\xc4")
    # The first two tables are those of the first scan, and a refinement of the DC follows the sixth.
    orders = [[0, 1, 2, 3, 4, 5, 2, 6, 7, 8, 9], [0, 1, 2, 3, 4, 6, 5, 7, 8, 9], [0, 1, 3, 4, 6, 7, 8, 9]]
    orders += [[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 7], [2, 3, 4, 5, 0, 1, 6, 7, 8, 9], [2, 3, 4, 5, 6, 7, 8, 9]]
    files = [b"\xff\xc4".join([head, *(scans[n] for n in order)]) + b"\xff\xd9" for order in orders]
    assert_like_pillow(files, device)


def test_blocks_that_overflow(device):
    with forced_to_gpu() as counts:
        test_damage.test_blocks_that_overflow_have_pillows_pixels(device)
    assert device == "cpu" or counts["progressive"] > 0


@pytest.mark.parametrize("test", [test_scans_in_an_illogical_order, test_blocks_that_overflow])
def test_on_the_simulated_gpu(test):
    simulation.run(test, "cuda:0", execute=True)
