"""Puts amdgpu_cc into other tools. Each module imports its tool, so nothing here is loaded by default."""
