"""``python -m amdgpu_cc.cli``."""

from . import script

script()
