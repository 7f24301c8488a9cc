"""Torch's default collation, for lazy images."""

from collections.abc import Sequence
from typing import Any

import PIL.Image
import torch
from torch.utils.data._utils import collate as torch_collate

from headrace._lazy._batch import Batch
from headrace._lazy._image import Image
from headrace._lazy._stack import contents_of
from headrace._lazy._tensor import make
from headrace.torch._parcel import SMALL_TENSOR_BYTES


def collate(samples: Sequence[Any]) -> Any:
    """As `default_collate`, with images left lazy: their `.to(device)` gives the tensor."""
    rules: Any = {
        Image: _images,
        Batch: _images,
        **torch_collate.default_collate_fn_map,
        torch.Tensor: _tensors,
    }
    return torch_collate.collate(samples, collate_fn_map=rules)


def _images(images: Sequence[PIL.Image.Image | Batch], *, collate_fn_map: Any = None) -> Any:
    return make(contents_of("collate", images)[0])


def _tensors(tensors: Sequence[torch.Tensor], *, collate_fn_map: Any = None) -> Any:
    """In a worker, torch's rule makes a shared-memory file for the result, however small."""
    first = tensors[0]
    if (
        first.layout is torch.strided
        and not first.is_nested
        and first.nbytes * len(tensors) <= SMALL_TENSOR_BYTES
    ):
        return torch.stack(list(tensors))
    return torch_collate.collate_tensor_fn(tensors)
