"""The tests of the operators that have kernels of their own, on the simulated GPU."""

import importlib

import pytest
import simulation


def run_tests(modules):
    from cvcuda_support import Put
    from headrace.compat import cvcuda

    for module in modules:
        for name, test in vars(importlib.import_module(f"test_cvcuda_{module}")).items():
            if name.startswith("test_"):
                test(Put(cvcuda, "cuda:0"))
    simulation.assert_clean([0])


@pytest.mark.parametrize(("modules", "reverse"), [(["direct", "tiles", "yuv"], False), (["direct"], True)])
def test_the_kernels_pass_the_same_tests(modules, reverse):
    simulation.run(run_tests, modules, gpus=1, execute=True, reverse=reverse)
