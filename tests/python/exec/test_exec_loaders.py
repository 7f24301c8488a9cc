"""Torch's own DataLoader gives the same batches under Headrace."""

from unittest import mock

import pytest
from exec_support import Photos, Streamed
from headrace._exec import _feed
from parity import assert_same_batches


@pytest.fixture(params=["as it is", "lazy batches"])
def delivery(request):
    """Without a GPU, workers make the pixels. This also has batches reach the script lazily."""
    with mock.patch.object(_feed, "has_gpu", _feed.has_gpu if request.param == "as it is" else lambda: True):
        yield


@pytest.mark.parametrize("dataset", [Photos, Streamed])
def test_same_batches_and_all_lazy(dataset, device, delivery):
    tally = assert_same_batches(dataset, device, epochs=2, shuffle=dataset is Photos)
    assert (tally.lazy, tally.images) == (24, 24)
