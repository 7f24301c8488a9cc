"""A dataset's twin, which shares its data and has our transforms in place of torchvision's and timm's."""

from typing import Any

from torch.utils.data import Dataset

from headrace.torch._reseeding import HOLDERS, reseeds
from headrace.transforms import Transform
from headrace.transforms._convert import convert, is_foreign


class Adapter:
    """Copies only the objects on the way to a transform, and each of them once."""

    def __init__(self) -> None:
        self._done: dict[int, Any] = {}

    def adapt(self, value: Any) -> Any:
        if id(value) not in self._done:
            self._done[id(value)] = value  # Ends cycles.
            self._done[id(value)] = self._adapt(value)
        return self._done[id(value)]

    def attribute(self, owner: object, name: str, value: Any) -> Any:
        """What the owner's twin holds under this name."""
        # A callable such as DINO's holds a Compose for each kind of view, and SwAV's a list of them.
        first = value[0] if type(value) in (list, tuple) and value else value
        is_part = callable(owner) and type(first).__name__ == "Compose" and "target" not in name
        if isinstance(value, Dataset) or ((name in HOLDERS or is_part) and not reseeds(owner)):
            return self.adapt(value)
        return value

    def _adapt(self, value: Any) -> Any:
        if is_foreign(value) or isinstance(value, Transform):
            return convert(value, problems=[])
        if type(value) in (list, tuple):
            members = [self.adapt(member) for member in value]
            return type(value)(members) if _differ(members, value) else value
        if type(value) is dict:
            entries = {key: self.adapt(member) for key, member in value.items()}
            return entries if _differ(entries.values(), value.values()) else value
        if isinstance(value, type) or not hasattr(value, "__dict__"):
            return value
        state = {name: self.attribute(value, name, member) for name, member in vars(value).items()}
        for name, child in state.get("_modules", {}).items() if callable(value) else ():
            if (ours := self.attribute(value, name, child)) is not child:
                state[name] = ours  # Found before a torch module's children are.
        if len(state) == len(vars(value)) and not _differ(state.values(), vars(value).values()):
            return value
        return _twin(value, state)


def _differ(new: Any, old: Any) -> bool:
    return any(a is not b for a, b in zip(new, old, strict=True))


def _twin(value: Any, state: dict[str, Any]) -> Any:
    """`copy.copy` would run the class's pickling code, which may close files or rebuild an index."""
    if hasattr(type(value), "__del__") or any(getattr(kind, "__slots__", ()) for kind in type(value).__mro__):
        return value  # The first twin to go would close the other's files, or the twin would lack its slots.
    try:
        twin = object.__new__(type(value))
    except TypeError:  # It keeps part of its state in C, as a function does.
        return value
    vars(twin).update(state)
    return twin
