"""What tests share: check lines, the command line in this process, and small kernels on the emulator."""

import contextlib
import io
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest

import amdgpu_cc
from amdgpu_cc import cli
from amdgpu_cc.emulator import launch

ROOT = Path(__file__).parents[2]


class Ran(NamedTuple):
    status: int
    output: bytes
    errors: str

    @property
    def text(self):
        return self.output.decode()


def command(*words, stdin=b""):
    """Runs ``amdgpu-cc`` in this process."""
    output, errors = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
    with (
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin), "utf-8")),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(errors),
    ):
        try:
            status = cli.main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
    return Ran(status, output.buffer.getvalue(), errors.getvalue())


def check_lines(text, checks, prefixes="CHECK"):
    """Asserts that ``text`` satisfies the FileCheck lines in ``checks``."""
    from filecheck.matcher import Matcher
    from filecheck.options import parse_argv_options

    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()) as report:
        checks_file, input_file = Path(folder, "checks"), Path(folder, "input")
        checks_file.write_text(checks, "utf-8")
        input_file.write_text(text, "utf-8")
        words = ["filecheck", f"--check-prefixes={prefixes}", f"--input-file={input_file}", str(checks_file)]
        status = Matcher.from_opts(parse_argv_options(words)).run()
    assert status == 0, f"{report.getvalue()}\nThe whole text:\n{text}"


def llvm_tool(name):
    """The path of one of LLVM 22's programs. The test is skipped without it."""
    return shutil.which(f"{name}-22") or pytest.skip(f"needs {name}-22")


def lane_kernel(body, result, operands=(), prelude=""):
    """The IR of a kernel in which lane ``%tid`` loads ``%a``, ``%b``, ... of these types, and stores ``%r``."""
    names = "abcdefgh"[: len(operands)]
    parameters = "".join(f", ptr addrspace(1) %{name}.all" for name in names)
    loads = "\n".join(
        f"  %{name}.at = getelementptr {ty}, ptr addrspace(1) %{name}.all, i32 %tid\n"
        f"  %{name} = load {ty}, ptr addrspace(1) %{name}.at"
        for name, ty in zip(names, operands, strict=True)
    )
    return f"""{prelude}
define amdgpu_kernel void @k(ptr addrspace(1) %r.all{parameters}) {{
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
{loads}
{body}
  %r.at = getelementptr {result}, ptr addrspace(1) %r.all, i32 %tid
  store {result} %r, ptr addrspace(1) %r.at
  ret void
}}
"""


def run_lanes(text, like, *operands, cpu="gfx942", **settings):
    """Runs a `lane_kernel` with a lane for each row of ``like``, and gives results of that shape and type."""
    results = np.zeros_like(like)
    binary = amdgpu_cc.compile(text, cpu, verify=True, **settings).binary
    launch(binary, "k", grid=(1, 1, 1), block=(len(results), 1, 1), args=[results, *operands])
    return results
