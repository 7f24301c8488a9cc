"""An edit of a transform's attributes takes effect at the next call."""

import copy
import operator
import pickle
from collections import UserList

import headrace as hr
import numpy as np
import pytest
import torch
from headrace import transforms as T
from support import noise_photo
from torchvision.transforms import v2

PICTURE = noise_photo(12, 10)


def recipe(M):
    resize, padding = M.Resize([8, 8]), M.Pad([1, 2], fill=[9, 9, 9])
    inner = M.Compose([M.RandomApply([resize], 1), M.RandomChoice([padding, M.Identity()], [1, 0])])
    return M.Compose([inner, M.ToTensor(), M.Normalize([0.5] * 3, [0.25] * 3)])


def resize(recipe):
    return recipe.transforms[0].transforms[0].transforms[0]


def choice(recipe):
    return recipe.transforms[0].transforms[1]


def edit_of(kind):
    def edit(recipe, M):
        recipe.transforms[2].mean = kind([0.5] * 3)
        recipe(PICTURE)
        recipe.transforms[2].mean[1] = 0.125

    return edit


EDITS = {
    "slice": lambda r, M: operator.setitem(resize(r).size, slice(None), (4, 6)),
    "attribute": lambda r, M: setattr(resize(r), "size", [5]),
    "through vars": lambda r, M: vars(resize(r)).update(size=[5, 3]),
    "mean": lambda r, M: operator.setitem(r.transforms[2].mean, 0, 0.0),
    "padding": lambda r, M: choice(r).transforms[0].padding.reverse(),
    "weights": lambda r, M: choice(r).p.reverse(),
    "chance": lambda r, M: setattr(r.transforms[0].transforms[0], "p", 0),
    "member": lambda r, M: operator.setitem(r.transforms, 0, M.CenterCrop(3)),
    "inner member": lambda r, M: r.transforms[0].transforms.pop(),
    "new list": lambda r, M: setattr(r, "transforms", r.transforms[1:]),
    "array": edit_of(np.array),
    "tensor": edit_of(torch.tensor),
}


@pytest.mark.filterwarnings("ignore:.*ToTensor.*deprecated")
@pytest.mark.parametrize("duplicate", [lambda x: x, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_gives_torchvisions_result(edit, duplicate):
    ours, theirs = duplicate(recipe(T)), recipe(v2)
    before = ours(hr.from_array(PICTURE))
    EDITS[edit](ours, T), EDITS[edit](theirs, v2)
    after = ours(hr.from_array(PICTURE))
    assert torch.equal(after, theirs(PICTURE))
    assert not torch.equal(after, before)


def test_the_callers_own_containers_are_followed_at_any_depth():
    fill, padding = {"others": [1, 2, 3]}, UserList([1, 1])
    step = T.Pad(padding, fill)
    step(PICTURE)
    fill["others"][0] = 200
    assert step(PICTURE).getpixel((0, 0)) == (200, 2, 3)
    padding[0] = 4
    assert step(PICTURE).size == (20, 12)


def test_a_bad_edit_fails_each_call_until_it_is_undone():
    step = T.Resize([4, 4])
    step.size[0] = 0
    for _ in range(2):
        with pytest.raises(ValueError, match="Resize"):
            step(PICTURE)
    step.size[0] = 3
    assert step(PICTURE).size == (4, 3)


def test_nothing_is_built_again_without_an_edit():
    transform = recipe(T)
    transform.transforms[2].mean = np.array([0.1, 0.2, 0.3])
    assert transform._stages() is transform._stages()
