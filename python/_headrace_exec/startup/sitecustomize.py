"""Python runs this as it starts, since `headrace exec` has put this folder on PYTHONPATH."""

import os
import sys

sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
try:
    import _headrace_exec
except ImportError:
    pass  # The script has started a Python that has no Headrace.
else:
    if _headrace_exec.VARIABLE in os.environ:
        _headrace_exec.start()

# The installation's own module of this name runs as always. Python ignores the error if there is none.
del sys.modules[__name__]
__import__(__name__)
