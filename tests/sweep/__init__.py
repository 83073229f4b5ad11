"""A sweep over LLVM's language: small kernels that we and LLVM 22 both compile, and that must agree on the emulator.

``PYTHONPATH=tests python -m sweep --help`` runs all of it. ``tests/lowering/test_sweep.py`` runs a sample.
"""
