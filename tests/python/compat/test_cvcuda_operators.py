"""Every table of CV-CUDA calls, against its independent reference."""

import importlib
from pathlib import Path

import pytest
from cvcuda_support import Put, assert_close, to_numpy
from headrace.compat import cvcuda

TABLES = sorted(path.stem for path in Path(__file__).parent.glob("cvcuda_cases_*.py"))


@pytest.mark.parametrize("table", TABLES)
def test_every_case_is_within_one_level(table, device):
    failed = {}
    for name, case in importlib.import_module(table).CASES.items():
        try:
            assert_close(to_numpy(case.run(cvcuda, Put(cvcuda, device))), case.expected(), name)
        except Exception as error:
            failed[name] = f"{error!r:.400}"
    assert not failed, "\n".join(f"{name}: {error}" for name, error in failed.items())
