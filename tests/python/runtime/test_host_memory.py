"""The CPU back end keeps one large block of memory for the next batch."""

import gc

import headrace as hr
import numpy as np
from support import noise_photo


def filled(colour):
    image = noise_photo(1, 1).point(lambda _: colour)
    return hr.stack(hr.Batch([image]).resize((1500, 1000)), device="cpu")


def test_a_freed_result_is_reused_until_the_cache_is_emptied():
    gc.collect()
    hr.empty_cache("cpu")
    before, size = hr.memory_info("cpu").in_use, 3 * 1500 * 1000

    def held():
        info = hr.memory_info("cpu")
        return info.in_use - before, info.reserved - before

    filled(1)
    assert held() == (0, size)
    second = filled(2)
    assert held() == (size, size)
    third = filled(3)
    assert held() == (2 * size, 2 * size)
    assert np.all(second.numpy() == 2)
    assert np.all(third.numpy() == 3)
    del second, third
    assert held() == (0, size)
    hr.empty_cache("cpu")
    assert held() == (0, 0)
