"""How hooks get in front of functions, and how they are proven."""

import inspect
import io
import math
import multiprocessing
import pickle
import random
import sys
import types

import headrace as hr
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import torch
from checks import assert_same_image, never_computed
from headrace._lazy import _pillow_trials
from headrace._runtime import _proofs
from headrace._tracing import _hooks, tracing
from support import encode, noise_photo
from versions import is_before

FILE = encode(noise_photo(40, 30))


def pasted_into_itself(image):
    image.paste(image, (1, 2))
    return image


DEPTHS = PIL.Image.fromarray(np.random.default_rng(0).choice(np.uint16([0, 65535]), (20, 20)))
CHANGED_IN_PILLOW = {
    "tall resize": (encode(noise_photo(3, 400)), lambda image: image.resize((5, 399))),
    "deep resize": (encode(DEPTHS, "PNG"), lambda image: image.resize((31, 33))),
    "paste": (FILE, pasted_into_itself),
    "xmp": (encode(noise_photo(9, 7), xmp=b'tiff:Orientation="6"'), PIL.ImageOps.exif_transpose),
}


@pytest.mark.parametrize("name", CHANGED_IN_PILLOW)
def test_what_has_changed_in_pillow_follows_the_installed_version(name):
    file, call = CHANGED_IN_PILLOW[name]
    with tracing():
        ours = call(PIL.Image.open(io.BytesIO(file)))
    assert name in ("deep resize", "paste") or ours._recorded() is not None
    assert_same_image(ours, call(PIL.Image.open(io.BytesIO(file))))


@pytest.fixture
def library(monkeypatch):
    module = types.ModuleType("library")
    monkeypatch.setitem(sys.modules, "library", module)
    exec(
        "def adder(step):\n def add(x, more=0): return x + step + more\n return add\nadd = adder(1)",
        vars(module),
    )
    return module


def test_a_python_function_is_reached_by_an_earlier_name(library):
    add = library.add
    _hooks.hook(library, "add", "absent")(lambda x, more=0: "ours" if x == 5 else NotImplemented)
    with tracing():
        assert (add(5), add(x=6, more=2), _hooks.original(add)(5)) == ("ours", 9, 6)
        with pytest.raises(TypeError, match=r"add.*'less'"):
            add(5, less=1)
    assert add(5) == 6
    assert str(inspect.signature(add)) == "(x, more=0)"


def test_a_function_with_other_arguments_is_left_alone(library):
    _hooks.hook(library, "add")(lambda x, less=0: "ours")
    with tracing():
        assert library.add(5) == 6


def test_a_compiled_function_is_replaced_where_it_was_imported(library, monkeypatch):
    user = types.ModuleType("user")
    monkeypatch.setitem(sys.modules, "user", user)
    user.gamma = library.gamma = gamma = math.gamma
    try:
        _hooks.hook(library, "gamma")(lambda x: "ours" if x == 5 else NotImplemented)
        with tracing():
            assert (user.gamma(5), library.gamma(4), _hooks.original(user.gamma)(5)) == ("ours", 6, 24)
            with pytest.raises(TypeError, match="gamma"):
                user.gamma(5, 6)
        assert user.gamma(5) == 24
        assert inspect.isbuiltin(user.gamma)
        assert {gamma: 1}[pickle.loads(pickle.dumps(user.gamma))] == {user.gamma: 1}[gamma]
    finally:
        for module in list(sys.modules.values()):
            if (
                getattr(module, "__dict__", {}).get("gamma") is library.gamma is not gamma
                and module is not library
            ):
                module.gamma = gamma


@pytest.mark.filterwarnings("ignore:.*jit")
def test_compilers_know_a_replaced_function(monkeypatch):
    for owner, name in (torch, "eye"), (np, "arange"):
        monkeypatch.setattr(owner, name, getattr(owner, name))
        _hooks.hook(owner, name)(lambda *args, **kwargs: NotImplemented)

    def with_torch(x):
        return x + torch.eye(2)

    def with_numpy(x):
        return x + np.arange(2)

    ones, expected = torch.ones(2, 2), torch.tensor([[2.0, 1], [1, 2]])
    if hasattr(torch.jit, "script"):
        assert torch.equal(torch.jit.script(with_torch)(ones), expected)
    assert torch.equal(torch.compile(with_torch, backend="eager", fullgraph=True)(ones), expected)
    whole = not is_before("torch", "2.5")
    assert torch.compile(with_numpy, backend="eager", fullgraph=whole)(np.ones(2)).tolist() == [1, 2]
    with torch.device("meta"):
        assert torch.eye(2).is_meta
    assert pytest.importorskip("numba").njit(with_numpy)(np.ones(2)).tolist() == [1, 2]


def test_a_library_is_hooked_as_it_is_imported(tmp_path, monkeypatch):
    (tmp_path / "late.py").write_text("from math import lgamma")
    (tmp_path / "_late.py").write_text(
        "import late\nfrom headrace._tracing._hooks import hook\nlate.lgamma = [].copy\n"
        "hook(late, 'lgamma')(lambda: 'ours')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(
        "headrace._tracing.__path__", [*sys.modules["headrace._tracing"].__path__, str(tmp_path)]
    )
    monkeypatch.setitem(_hooks._waiting, "late", "_late")
    monkeypatch.setattr(_hooks._watcher, "_names", {"late"})
    with tracing():
        from late import lgamma

        assert lgamma() == "ours"
    assert type(sys.modules["late"].__loader__).__name__ == "SourceFileLoader"


def test_a_method_that_differs_from_pillows_is_left_to_pillow(monkeypatch):
    resize = PIL.Image.Image.resize
    monkeypatch.setattr(_proofs, "verdicts", {})
    monkeypatch.setattr(_proofs, "_shared", [0] * 64)
    monkeypatch.setattr(
        PIL.Image.Image, "resize", lambda image, size, how, *rest: resize(image, size, how or 3, *rest)
    )
    states = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    with tracing():
        changed = hr.open(FILE).resize((9, 9), 0)
        with never_computed():
            kept = hr.open(FILE).resize((9, 9), 2)
    assert changed.tobytes() == resize(PIL.Image.open(io.BytesIO(FILE)), (9, 9), 3).tobytes()
    assert kept._recorded() is not None
    assert states == (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist())


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_proves_for_its_parent():
    runs = []

    def trial(lazy, wrong):
        runs.append(1)
        yield len(runs) if wrong else 0

    worker = multiprocessing.get_context("fork").Process(
        target=lambda: [_proofs.proven(trial, wrong) for wrong in (False, True)]
    )
    worker.start()
    worker.join()
    assert (_proofs.proven(trial, False), _proofs.proven(trial, True), runs) == (True, False, [])


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "CMYK", "P", "1", "I;16"])
def test_the_installed_pillow_passes_its_trials(mode):
    claims = [(_pillow_trials.resizes, mode, resample) for resample in range(6)]
    claims += [(_pillow_trials.warps, mode, resample) for resample in (0, 2, 3)]
    claims += [(_pillow_trials.conversions, mode, "RGB")]
    if mode not in ("P", "1", "I;16"):
        claims += [(_pillow_trials.blurs, mode), (_pillow_trials.masked_pastes, mode)]
    with tracing():
        for claim in claims:
            expected, results = _proofs.both_ways(*claim)
            assert expected == results, claim


def test_a_new_image_is_a_lazy_canvas():
    def square(image):
        canvas = PIL.Image.new("RGB", (40, 40), (1, 2, 3))
        canvas.paste(image, (0, 5))
        return canvas

    with tracing(), never_computed():
        result = square(PIL.Image.open(io.BytesIO(FILE)))
    assert result.tobytes() == square(PIL.Image.open(io.BytesIO(FILE))).tobytes()
