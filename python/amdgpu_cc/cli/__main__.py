"""``python -m amdgpu_cc.cli``."""

import sys

from . import main

sys.exit(main())
