"""LLVM's programs, as judges."""

import subprocess

from . import llvm_tool


def run_tool(name, *arguments, input=b""):
    done = subprocess.run([llvm_tool(name), *map(str, arguments)], input=input, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[:2000]
    return done.stdout


def link(relocatable, folder):
    (folder / "linked.o").write_bytes(relocatable)
    run_tool("ld.lld", "-shared", folder / "linked.o", "-o", folder / "linked.so")
    return (folder / "linked.so").read_bytes()


def assemble(text, cpu, features=""):
    """A relocatable object. ``cpu`` may be a target ID."""
    processor, *settings = cpu.split(":")
    attributes = ",".join([features, *(setting[-1] + setting[:-1] for setting in settings)])
    # Where 16-bit operands are halves of registers, our text names them so.
    attributes += ",+real-true16" * processor.startswith(("gfx11", "gfx12"))
    target = "-triple=amdgcn-amd-amdhsa", f"-mcpu={processor}", f"-mattr={attributes}"
    return run_tool("llvm-mc", *target, "-filetype=obj", input=text.encode())
