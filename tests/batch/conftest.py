import json
import subprocess
import sys

import pytest

import amdgpu_cc


class Workspace:
    """A folder with inputs in it, and the command to run there."""

    def __init__(self, root):
        self.root = root

    @staticmethod
    def kernel(name="k", work=1):
        steps = "".join(f"  %x{n + 1} = fdiv float %x{n}, {2 * n + 3}.0\n" for n in range(work))
        return (
            f'define amdgpu_kernel void @"{name}"(ptr addrspace(1) %p) {{\n  %x0 = load float, ptr addrspace(1) %p\n'
            f"{steps}  store float %x{work}, ptr addrspace(1) %p\n  ret void\n}}\n"
        )

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def fill(self, count):
        for number in range(count):
            self.write(f"in/{number:04}.ll", self.kernel(f"k{number}", 1 + number % 3))

    def write_pipeline(self, body):
        """A pipeline whose Python pass runs `body` on each kernel, with `name` set."""
        self.write(
            "passes.py",
            "import os, pathlib, signal, time\n"
            "from amdgpu_cc.ir import triggered_pass\n"
            "from amdgpu_cc import Pipeline\n"
            "from amdgpu_cc.rules import any_value, ops\n"
            "@triggered_pass('mine', on=ops.fdiv(any_value, any_value))\n"
            f"def mine(function, matches):\n    name = function.name\n    {body}\n"
            "def extend(pipeline): return Pipeline([mine, *pipeline])\n",
        )
        return "--load=passes.py"

    def start(self, *arguments, **keywords):
        command = [sys.executable, "-m", "amdgpu_cc.cli", *arguments]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(command, cwd=self.root, **{**streams, **keywords})

    def run(self, *arguments, status=0, **keywords):
        """Gives all that the command printed."""
        process = self.start(*arguments, **keywords)
        printed = "".join(process.communicate(timeout=120))
        assert process.returncode == status, printed
        assert "Traceback" not in printed
        return printed

    def arguments(self, *more, out="out"):
        return "batch", "in", "--out", out, "-mcpu=gfx942", "--cache-dir=cache", *more

    def batch(self, *more, out="out", status=0):
        self.run(*self.arguments(*more, out=out), status=status)
        return self.rows(out)

    def rows(self, out="out"):
        return [json.loads(line) for line in (self.root / out / "results.jsonl").read_bytes().splitlines()]

    def files(self, folder):
        base = self.root / folder
        return {path.relative_to(base).as_posix(): path.read_bytes() for path in base.rglob("*") if path.is_file()}


@pytest.fixture
def space(tmp_path):
    amdgpu_cc.compile(Workspace.kernel(), "gfx942")  # Freezing tables must not count against a test's time limit.
    return Workspace(tmp_path)
