"""The families of cases, and who judges each."""

from . import amdgcn, atomics, constructs, values
from .trial import llvm_results, verdict

FAMILIES = {"values": values.cases, "atomics": atomics.cases, "constructs": constructs.cases, "amdgcn": amdgcn.cases}


def verdicts(family, cases, cpu, features="", uniform=False, opt_level=3, cache=None):
    """What does not depend on the processor is judged by LLVM's code for one."""
    judge = (cpu, features) if family == "amdgcn" else ("gfx942", "")
    takes = amdgcn.llvm_takes if family == "amdgcn" else None
    for case, wanted in zip(cases, llvm_results(cases, *judge, uniform, cache, takes), strict=True):
        yield case, *verdict(case, wanted, cpu, features, uniform, opt_level)
