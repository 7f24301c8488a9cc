"""Options and fixtures for all tests."""

import os
from pathlib import Path

import pytest

# Otherwise the last bit of torch's matrix products, and so of torchvision's warps, depends on the processor.
os.environ["MKL_CBWR"] = "COMPATIBLE"


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda"], help="the back end under test")


def pytest_sessionstart(session):
    if session.config.getoption("--device") == "cuda":
        import headrace as hr

        if hr.default_device().type != "cuda":
            raise pytest.UsageError("--device cuda: there is no usable GPU")


@pytest.fixture(scope="session")
def device(request):
    return {"cpu": "cpu", "cuda": "cuda:0"}[request.config.getoption("--device")]


@pytest.fixture(scope="session")
def shared_data():
    """A folder of real photos and public format test files, which are not part of the project."""
    folder = Path(os.environ.get("HEADRACE_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set HEADRACE_TEST_DATA to run the tests on real files")
    return folder


@pytest.fixture(scope="session")
def photos(shared_data):
    return sorted((shared_data / "photos").iterdir())


@pytest.fixture
def one_torch_thread():
    """As in a DataLoader's worker. With more, torch resizes floats in a kernel that rounds differently."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def put(device):
    """Makes the inputs of cvcuda's operators on the device."""
    from cvcuda_support import Put
    from headrace.compat import cvcuda

    return Put(cvcuda, device)
