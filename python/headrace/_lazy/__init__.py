"""Lazy images, arrays, tensors and batches, how they are opened, and how their pixels are asked for."""

from headrace._lazy import _tensor, _tensor_classes

_tensor.Lazy._class_for = _tensor_classes.class_for
