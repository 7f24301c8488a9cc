"""`python -m headrace`."""

import sys

from _headrace_command import main

if __name__ == "__main__":
    sys.exit(main())
