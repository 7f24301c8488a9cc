"""Trains a linear classifier with JAX on a folder that has a subfolder for each class. It needs no torch.

python examples/jax_training.py FOLDER
"""

import argparse
import os
from pathlib import Path

import headrace as hr
import jax
import jax.numpy as jnp
import numpy as np
from headrace import transforms as T

# JAX would otherwise take three quarters of the GPU at its first array.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

SIZE = 32
Parameters = tuple[jax.Array, jax.Array]


def loss_of(parameters: Parameters, images: jax.Array, labels: jax.Array) -> jax.Array:
    weights, bias = parameters
    scores = jax.nn.log_softmax(images.reshape(len(images), -1) @ weights + bias)
    return -scores[jnp.arange(len(labels)), labels].mean()


def descend(parameters: Parameters, images: jax.Array, labels: jax.Array) -> tuple[Parameters, jax.Array]:
    loss, gradients = jax.value_and_grad(loss_of)(parameters, images, labels)
    return jax.tree.map(lambda value, gradient: value - 1e-3 * gradient, parameters, gradients), loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--epochs", type=int, default=5)
    args = parser.parse_args()

    paths = sorted(args.folder.glob("*/*.*"))
    if not paths:
        parser.error(f"{args.folder} has no subfolders with images")
    classes, labels = np.unique([path.parent.name for path in paths], return_inverse=True)
    transform = T.Compose(
        [T.RandomResizedCrop(SIZE), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize([0.5], [0.5])]
    )
    device = "cuda:0" if jax.default_backend() == "gpu" else "cpu"
    parameters = jnp.zeros((3 * SIZE * SIZE, len(classes))), jnp.zeros(len(classes))
    step = jax.jit(descend)
    for epoch in range(args.epochs):
        order, losses = np.random.default_rng(epoch).permutation(len(paths)), []
        for first in range(0, len(paths), args.batch_size):
            chosen = order[first : first + args.batch_size]
            tensor = hr.stack(transform(hr.Batch([paths[index] for index in chosen])), device=device)
            images = jnp.from_dlpack(tensor)  # [N, 3, SIZE, SIZE], without a copy
            parameters, loss = step(parameters, images, labels[chosen])
            losses.append(loss)
        print(f"epoch {epoch}: loss {np.mean(losses):.4f} on {device}")


if __name__ == "__main__":
    main()
