"""For the tests that `make test-floors` cannot run as they are, since their reference was different then."""

from importlib.metadata import version

import pytest
from packaging.version import Version


def is_before(package, release):
    return Version(version(package)) < Version(release)


def since(package, release):
    """Marks a test."""
    return pytest.mark.skipif(is_before(package, release), reason=f"needs {package} {release}")


# In torch 2.4, some resizes and warps of tensors round differently, so Headrace leaves them to torch. Their
# pixels are still compared.
RESIZES_STAY_LAZY = not is_before("torch", "2.5")
