"""`python -m backslice` is the `backslice` command."""

import sys

from backslice.cli.main import main

sys.exit(main())
