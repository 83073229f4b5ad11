"""Runs the examples of a page of the manual as a reader would, in a folder like the project's."""

import os
import re
import shlex
import shutil
import subprocess
import sys

from amdgpu_cc.cli.selftest import NO_GPU

from . import ROOT

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def run_examples(page, folder, **variables):
    """First the ``amdgpu-cc`` commands, then all the Python as one script. Other commands install or measure."""
    for samples in ("examples", "benches/kernels"):
        shutil.copytree(ROOT / samples, folder / samples)
    blocks = BLOCK.findall((ROOT / page).read_text("utf-8"))
    shell, python = ("".join(text for language, text in blocks if language == wanted) for wanted in ("sh", "python"))
    lines = re.findall(r"(?m)^amdgpu-cc (.*)", shell.replace("\\\n", ""))
    assert lines or python

    def run(words, statuses=(0,)):
        done = subprocess.run([sys.executable, *words], cwd=folder, env=os.environ | variables, capture_output=True)
        assert done.returncode in statuses, f"{words}\n{(done.stdout + done.stderr).decode(errors='replace')}"

    for line in lines:
        words = shlex.split(re.sub(r"\$(\w+)", lambda name: variables[name[1]], line), comments=True)
        run(["-m", "amdgpu_cc.cli", *words], (0, NO_GPU) if words == ["selftest"] else (0,))
    (folder / "page.py").write_text(python, "utf-8")
    run(["page.py"])
