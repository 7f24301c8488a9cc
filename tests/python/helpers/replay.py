"""Runs a transform, and then torchvision's with the parameters that ours drew."""

import warnings

import headrace as hr
import numpy as np
import PIL.Image
import torch
from draw_log import logged_draws
from headrace import transforms as T
from torchvision.transforms import v2

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def build(module, steps):
    """Makes a Compose of `module` from (name, arguments) pairs."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The transform `ToTensor")
        return module.Compose([getattr(module, name)(**arguments) for name, arguments in steps])


def drawing(transform, *inputs, seed=0):
    """The result of a call, and a list of its draws for each sample."""
    with hr.seed(seed), logged_draws() as draws:
        result = transform(*inputs)
    by_sample = {}
    for _, sample, parameters in draws:
        by_sample.setdefault(sample, []).append({name: int(value) for name, value in parameters.items()})
    return result, by_sample


def replay(steps, image, draws):
    draws = iter(draws)
    for step in build(v2, steps).transforms:
        if isinstance(step, (v2.RandomHorizontalFlip, v2.RandomVerticalFlip)):
            image = step.transform(image, {}) if next(draws)["applied"] else image
        elif isinstance(step, v2.RandomResizedCrop):
            image = step.transform(image, next(draws))
        elif isinstance(step, v2.RandomCrop):
            drawn, parameters = next(draws), step.make_params([image])
            assert parameters["padding"] == [
                drawn[f"pad_{side}"] for side in ("left", "top", "right", "bottom")
            ]
            image = step.transform(image, {**parameters, "top": drawn["top"], "left": drawn["left"]})
        else:
            image = step(image)
    return image


def pixels(value, device):
    """Computes a lazy value on `device`, as a CHW tensor on the CPU."""
    return torch.from_dlpack(hr.stack([value], device=device).to("cpu"))[0]


def assert_same(ours, theirs):
    if isinstance(theirs, PIL.Image.Image):
        theirs = torch.from_numpy(np.atleast_3d(np.array(theirs))).permute(2, 0, 1)
    torch.testing.assert_close(ours, theirs.as_subclass(torch.Tensor), rtol=0, atol=0)


def check(steps, picture, device, seeds=1):
    """Our result for a Pillow image equals torchvision's."""
    transform = build(T, steps)
    for seed in range(seeds):
        result, draws = drawing(transform, hr.from_array(picture), seed=seed)
        assert_same(pixels(result, device), replay(steps, picture, draws.get(0, [])))
