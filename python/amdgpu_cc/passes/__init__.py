"""The passes. `amdgpu_cc.pipeline` puts them in order."""

from .base import NativePass, Pass

__all__ = ["NativePass", "Pass"]
