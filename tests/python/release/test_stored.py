"""What version 0.1.0 pickled opens whole, and new pickles name nothing that may move."""

import pickle
import pickletools
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from stored_values import ARCHIVE, callables, images, others, pixels_of, tensors


def stored(name):
    with zipfile.ZipFile(ARCHIVE) as archive, archive.open(name) as file:
        return np.load(file) if name.endswith(".npy") else pickle.load(file)


@pytest.mark.parametrize("name", images() | tensors() | callables())
def test_a_value_has_the_pixels_that_it_had(name):
    value = stored(f"{name}.pickle")
    again = pickle.loads(pickle.dumps(value))
    for each in value, again:
        np.testing.assert_array_equal(pixels_of(each), stored(f"{name}.npy"), strict=True)


def test_functions_classes_and_errors_open():
    found = stored("others.pickle")
    assert found["names"] == others()["names"]
    assert (type(found["error"]), vars(found["error"])) == (type(others()["error"]), vars(others()["error"]))


def test_a_pickle_opens_before_headrace_is_imported():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).size)"
    pickled = zipfile.Path(ARCHIVE, "chain.pickle").read_bytes()
    assert subprocess.check_output([sys.executable, "-c", code], input=pickled) == b"(9, 7)\n"


def test_new_pickles_of_values_name_only_the_package_and_its_compiled_module():
    pickled = pickle.dumps([images(), tensors(), others()["names"][:5]], 2)
    modules = {name.split()[0] for code, name, _ in pickletools.genops(pickled) if code.name == "GLOBAL"}
    assert {module for module in modules if module.startswith("headrace")} == {"headrace", "headrace._core"}
