"""Compiling many inputs: in parallel, cached, on a cluster, and comparing the results."""


class BatchError(Exception):
    """Something that stops a whole batch or comparison, such as a full disk. A bad input is not one."""
