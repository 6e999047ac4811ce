"""`python -m cinetrack` is the `cinetrack` command."""

import sys

from cinetrack.cli import main

if __name__ == "__main__":
    sys.exit(main())
