"""What each use of the walker of nested values promises."""

import collections

import headrace as hr
import numpy as np
import pytest
import torch
from checks import jpeg, pillow
from headrace import transforms as T
from headrace._lazy._nesting import leaves_of, rebuilt
from headrace._lazy._tensor import forced
from torch.utils._pytree import tree_flatten, tree_map

Pair = collections.namedtuple("Pair", "first second")


class Point(tuple):
    def __new__(cls, x, y):
        return super().__new__(cls, (x, y))


def test_a_sample_is_walked_as_torchvision_walks_it():
    sample = (1, {"b": [2, Pair(3, "text")], "a": collections.deque([4])}, collections.OrderedDict(c=()))
    leaves = leaves_of(sample)
    assert leaves == tree_flatten(sample)[0]
    doubled = rebuilt(sample, (leaf * 2 for leaf in leaves))
    assert tree_flatten(doubled) == tree_flatten(tree_map(lambda leaf: leaf * 2, sample))
    assert leaves_of(sample) == leaves


def test_arguments_keep_the_containers_that_hold_nothing_lazy():
    data = jpeg(24, 16, 0)
    lazy, size, point = T.PILToTensor()(hr.open(data)), torch.Size([2]), Point(1, 2)
    arguments = [size, point, {"out": Point(lazy, 2)}]
    result = forced(arguments)
    assert result[0] is size
    assert result[1] is point
    assert arguments[2]["out"][0] is lazy
    assert type(result[2]["out"][0]) is torch.Tensor
    np.testing.assert_array_equal(result[2]["out"][0].permute(1, 2, 0), pillow(data))


@pytest.mark.parametrize("use", [hr.stack, hr.compute, hr.Batch, hr.encode, T.Resize(4)])
def test_a_list_that_holds_itself_is_refused(use):
    circle = []
    circle += circle, circle
    with pytest.raises(ValueError, match="more than 200 deep, or one holds itself"):
        use(circle)


def test_the_limit_on_nesting_is_exact():
    sample = 7
    for _ in range(200):
        sample = {"inner": sample}
    assert leaves_of(sample) == [7]
    with pytest.raises(ValueError, match="200 deep"):
        leaves_of([sample])
