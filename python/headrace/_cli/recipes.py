"""What `--recipe` names: a preset, or a transform in the user's file."""

import contextlib
import functools
import hashlib
import importlib.util
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import headrace as hr
from headrace import transforms as T
from headrace._cli.errors import CommandError, one_line, printable
from headrace._cli.folder import digest_of
from headrace._cli.presets import PRESETS
from headrace._runtime import _generators, _random
from headrace.transforms._containers import stages_of
from headrace.transforms._run import Run

_MODULE = "_headrace_recipe"


@dataclass(frozen=True)
class Recipe:
    """A transform, and an identity that changes when its definition does."""

    identity: str
    transform: Callable[[hr.Batch], Any] | None
    # The user's file and the neighbours that it imported, which another machine may not have.
    modules: tuple[str, ...] = ()
    imports_identity: str = ""

    def __call__(self, batch: hr.Batch) -> hr.Batch:
        result = batch if self.transform is None else self.transform(batch)
        if not isinstance(result, hr.Batch) or result.shape != batch.shape:
            raise CommandError(f"the recipe gave {result!r:.60}, but must give one image for each source")
        return result

    @functools.cached_property
    def is_native(self) -> bool:
        """Whether all its steps are in C++, so that `at` may be given neighbouring sources together."""
        return self.transform is None or all(isinstance(stage, Run) for stage in stages_of(self.transform))

    def at(self, seed: int, position: int, source: hr.Batch) -> hr.Batch:
        """Applies it to one source, with draws that depend on the seed and the source's position alone."""
        with self.applying(seed) as apply:
            return apply(position, source)

    @contextlib.contextmanager
    def applying(self, seed: int) -> Iterator[Callable[[int, hr.Batch], hr.Batch]]:
        """Gives `at` for several sources. It saves and restores the global generators once, which is slow."""
        seeds_generators = self.modules and not self.is_native  # The user's own code may draw from them.

        def apply(position: int, source: hr.Batch) -> hr.Batch:
            with _random.seed_at(seed, position):
                if seeds_generators:
                    _generators.seed(_random.derive(seed, position))
                return self(source)

        with _generators.borrowed() if seeds_generators else contextlib.nullcontext():
            yield apply


def load(name: str, *, pictures: bool = False) -> Recipe:
    """The recipe of this name. With `pictures`, a preset stops before its pixels become floats."""
    if name in PRESETS:
        on_pictures, on_tensors = PRESETS[name]()
        steps = on_pictures if pictures else on_pictures + on_tensors
        return Recipe(name, T.Compose(steps) if steps else None)
    path, _, attribute = name.rpartition(":")
    if not path.endswith(".py") or not attribute:
        raise CommandError(f"--recipe is {name!r}, but must be one of {', '.join(PRESETS)}, or file.py:name")
    digest = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    before = set(sys.modules)
    transform = _execute(Path(path)).get(attribute)
    if not callable(transform) or isinstance(transform, type):
        found = "is not defined" if transform is None else f"is {transform!r:.60}"
        raise CommandError(
            f"in {path}, {attribute} {found}; it must be a transform or a function of an image"
        )
    neighbours = _files_in(Path(path).resolve().parent, sys.modules.keys() - before - {_MODULE})
    imports = digest_of([hashlib.sha256(file.read_bytes()).hexdigest() for file in neighbours.values()])
    return Recipe(f"sha256:{digest}:{attribute}", T.Compose([transform]), (_MODULE, *neighbours), imports)


def line_of(error: BaseException) -> str:
    """The end of a message, which names the line of the user's file that led to the error, if one did."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__") == _MODULE:
            return printable(f" (at {Path(frame.f_code.co_filename).name}:{line})")
    return ""


def _files_in(folder: Path, modules: set[str]) -> dict[str, Path]:
    """The files of those modules that were found through this folder."""
    files = {name: Path(getattr(sys.modules[name], "__file__", None) or "") for name in sorted(modules)}
    return {
        name: file
        for name, file in files.items()
        if file in (folder / f"{name.replace('.', '/')}.py", folder.joinpath(*name.split("."), "__init__.py"))
        and name.partition(".")[0] != "headrace"
    }


def _execute(path: Path) -> dict[str, Any]:
    """Runs the file as a module that can import its neighbours."""
    spec = importlib.util.spec_from_file_location(_MODULE, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.resolve().parent))
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise CommandError(f"{path} failed to load: {one_line(error)}{line_of(error)}") from error
    return vars(module)
