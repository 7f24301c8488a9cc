"""The states of random generators as plain values, which `torch.load` reads with `weights_only`."""

import random
from typing import Any

import numpy as np
import torch
from torch.utils.data import BatchSampler, DataLoader

from headrace.torch._epochs import samplers

Mark = dict[str, Any]
"""The "generators" and the samplers' "epochs" at one moment."""

GLOBAL: list[Any] = [random, np.random, torch.default_generator]
_KINDS = torch.Generator, np.random.Generator, np.random.RandomState, random.Random


def as_text(state: torch.Tensor) -> str:
    return bytes(state.numpy()).hex()


def from_text(text: str) -> torch.Tensor:
    return torch.frombuffer(bytearray.fromhex(text), dtype=torch.uint8)


def state_of(generator: Any) -> Any:
    if isinstance(generator, torch.Generator):
        return as_text(generator.get_state())
    if isinstance(generator, np.random.Generator):
        return _with_lists(generator.bit_generator.state)
    if hasattr(generator, "getstate"):
        return generator.getstate()
    return _with_lists(generator.get_state(legacy=False))


def restore(generator: Any, state: Any) -> None:
    if isinstance(generator, torch.Generator):
        generator.set_state(from_text(state))
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif hasattr(generator, "setstate"):
        generator.setstate((state[0], tuple(state[1]), state[2]))
    else:
        generator.set_state(state)


def _with_lists(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _with_lists(value) for key, value in state.items()}
    return state.tolist() if isinstance(state, np.ndarray) else state


class Shuffling:
    """What the order of a loader's samples depends on: generators, and the samplers' epochs and states."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        chain = list(samplers(loader))
        self._with_epoch = [each for each in chain if isinstance(getattr(each, "epoch", None), int)]
        # Another wrapper than torch's may hold indices back, so its inner sampler's state would be ahead.
        is_plain = type(chain[0]) is BatchSampler
        self.stateful: Any = chain[is_plain] if is_stateful(chain[is_plain]) else None
        self.full_batch: int = chain[0].batch_size if is_plain else 0
        """A shorter batch has run the sampler to its end."""
        held = {"loader": loader.generator}
        for place, sampler in enumerate(chain):
            held |= {f"{place}.{name}": value for name, value in getattr(sampler, "__dict__", {}).items()}
        self._generators = dict(zip(("python", "numpy", "torch"), GLOBAL, strict=True)) | {
            name: value
            for name, value in held.items()
            if isinstance(value, _KINDS) and not isinstance(value, random.SystemRandom)
        }

    def mark(self) -> Mark:
        return {
            "generators": {name: state_of(generator) for name, generator in self._generators.items()},
            "epochs": [int(sampler.epoch) for sampler in self._with_epoch],
        }

    def restore(self, mark: Mark) -> None:
        for sampler, epoch in zip(self._with_epoch, mark["epochs"], strict=False):
            if sampler.epoch != epoch and hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)
            elif sampler.epoch != epoch:
                sampler.epoch = epoch
        for name in self._generators.keys() & mark["generators"].keys():
            restore(self._generators[name], mark["generators"][name])

    def seeded_alike(self, mark: Mark) -> Mark:
        """The part of another rank's mark that holds here too. Ranks with other seeds must stay apart."""
        states = {
            name: state
            for name, state in mark["generators"].items()
            if isinstance(own := self._generators.get(name), torch.Generator)
            and torch.Generator(own.device).set_state(from_text(state)).initial_seed() == own.initial_seed()
        }
        return mark | {"generators": states}


def is_stateful(value: object) -> bool:
    return all(callable(getattr(value, name, None)) for name in ("state_dict", "load_state_dict"))
