"""The table of hooks: which of a library's functions are recorded, and by what.

A recorder takes the function's arguments. It returns `NotImplemented` unless it can give the same bytes.
The function then runs, and computes what pixels it needs. Hooks stay, and act only on a tracing thread.
"""

import functools
import importlib
import sys
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from headrace._runtime import _proofs
from headrace._runtime._imports import ImportWatcher, is_imported
from headrace._runtime._proofs import Trial, proven
from headrace._tracing import _compiled, _diverting

_Recorder = TypeVar("_Recorder", bound=Callable[..., Any])

# Once the module on the left is loaded, the file on the right is imported, which hooks its functions.
LIBRARIES = {
    "PIL.Image": "_pillow",
    "PIL.ImageDraw": "_pillow_draw",
    "numpy": "_numpy",
    "torch": "_torch",
    "torch.nn.functional": "_interpolation",
    "torchvision.io.image": "_torchvision_io",
    "torchcodec.decoders": "_torchcodec",
    "cv2": "_opencv",
    "albucore": "_albucore",
    "albumentations": "_albumentations",
    "torchvision.transforms.functional": "_torchvision",
    "torchvision.transforms.v2": "_torchvision_v2",
    "torchvision.transforms.v2.functional": "_torchvision_jpeg",
    "transformers.image_processing_backends": "_transformers",
}


class Row(NamedTuple):
    """A row of the manual's list of what stays lazy."""

    library: str
    calls: str
    says: str
    rounds: str


ROWS: list[Row] = []
_waiting = dict(LIBRARIES)


def install() -> None:
    """Hooks the libraries that are loaded, and the others as soon as they are."""
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
    for library, file in tuple(_waiting.items()):
        if library in sys.modules and is_imported(library):
            try:
                importlib.import_module(f"{__package__}.{file}")
            except (ImportError, AttributeError) as error:  # The user's own import must not fail for this.
                warnings.warn(f"Headrace cannot trace this version of {library}: {error}", stacklevel=2)
            _waiting.pop(library, None)


_watcher = ImportWatcher({*LIBRARIES, *(name.partition(".")[0] for name in LIBRARIES)}, install)


def hook(
    owner: Any,
    *names: str,
    says: str | None = None,
    rounds: str = "",
    proof: Trial | None = None,
    always: bool = False,
) -> Callable[[_Recorder], _Recorder]:
    """Puts a recorder in front of these functions of a module or class, where this version has them.

    `says` and `rounds` are the manual's sentences on which calls stay lazy, and which need `allow_rounding`.
    With a `proof`, the recorder is used only if that holds. With `always`, it also runs outside a fetch.
    """
    if says is not None:
        home = f"{owner.__module__}.{owner.__name__}" if isinstance(owner, type) else owner.__name__
        library, _, inside = home.partition(".")
        calls = ", ".join(f"`{inside}.{name}`" if inside else f"`{name}`" for name in names)
        listed(library, calls, says, rounds)

    def attach(recorder: _Recorder) -> _Recorder:
        trusted = recorder if proof is None else _once_proven(recorder, proof)
        for name in names:
            function = getattr(owner, name, None)
            if isinstance(function, FunctionType):
                _diverting.divert(owner, function, trusted, always)
            elif function is not None:
                _compiled.replace(owner, name, trusted, always)
        return recorder

    return attach


def listed(library: str, calls: str, says: str = "", rounds: str = "") -> None:
    """Adds a row to the manual, for calls that stay lazy without a hook of that name."""
    ROWS.append(Row(library, calls, says, rounds))


def original(function: Any) -> Any:
    """What a hooked function was before."""
    return function.original if type(function) is _compiled.Replacement else _diverting.original(function)


def _once_proven(recorder: Callable[..., Any], proof: Trial) -> Callable[..., Any]:
    claim = proof, ()

    @functools.wraps(recorder)
    def trusted(*args: Any, **kwargs: Any) -> Any:
        return recorder(*args, **kwargs) if _proofs.verdicts.get(claim) or proven(proof) else NotImplemented

    return trusted
