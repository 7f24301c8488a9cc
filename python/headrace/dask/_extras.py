"""The optional RAPIDS libraries that some arguments need."""

import importlib.util

_PACKAGES = {
    "rmm": "rmm-cu13",
    "cudf": "cudf-cu13",
    "cupy": "cupy-cuda13x",
    "distributed_ucxx": "distributed-ucxx-cu13",
}


class MissingLibraryError(ModuleNotFoundError, ValueError):
    """Programs for Dask-CUDA catch a ValueError, to start again without RMM."""


def require(module: str, argument: str) -> None:
    """Does not import the module, since that may start CUDA."""
    if importlib.util.find_spec(module) is None:
        package = _PACKAGES.get(module, module)
        other = f", or {package.replace('13', '12')} for CUDA 12" if "13" in package else ""
        raise MissingLibraryError(
            f"{argument} needs {module}; run: pip install {package}{other}", name=module
        )
