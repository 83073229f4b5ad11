"""Random kernels with no undefined behaviour, their meaning on the CPU, and a reducer.

Run many with `python -m random_kernels --help` in the tests folder.
"""
