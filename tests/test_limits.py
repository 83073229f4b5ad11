"""Past a stated limit the refusal names it, and comes within a cap on memory and on processor time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

import amdgpu_cc
from amdgpu_cc import CompileError

SECONDS, MEMORY = 10, 1 << 30


def kernel(body, prelude="", attributes=""):
    return f"{prelude}\ndefine amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %i) {attributes} {{\n{body}\nret void\n}}"


def doubling_types(count):
    return "%t0 = type { i8 }\n" + "".join(f"%t{n + 1} = type {{ %t{n}, %t{n} }}\n" for n in range(count))


def indexed(space):
    return (
        f"%at = getelementptr i8, ptr addrspace({space}) ARRAY, i32 %i\nstore volatile i8 0, ptr addrspace({space}) %at"
    )


def private_array(size):
    return kernel(f"%a = alloca [{size} x i8], addrspace(5)\n" + indexed(5).replace("ARRAY", "%a"))


def lds_array(size):
    return kernel(indexed(3).replace("ARRAY", "@a"), f"@a = addrspace(3) global [{size} x i8] poison")


PAST_A_LIMIT = {
    "nest past the limit of 64": lambda: "@g = global " + "[1 x " * 100_000 + "i8" + "]" * 100_000 + " undef",
    "constants nest past the limit": lambda: "@g = global " + "i64 add (" * 100_000,
    "64 levels of nesting": lambda: "%t0 = type i8\n" + "".join(f"%t{n + 1} = type {{ %t{n} }}\n" for n in range(100)),
    "65536 parts": lambda: doubling_types(40),
    "1024 GiB": lambda: "@g = global [9999999999999 x [9999999999999 x i64]] undef",
    "from 1 to 8192 bits": lambda: "@g = global i8193 0",
    "from 1 to 16384 elements": lambda: "@g = global <16385 x i8> undef",
    "65536 scalars": lambda: kernel("%v = load [999999999 x i32], ptr addrspace(1) %p"),
    "128 MiB": lambda: "@g = global { [999999999 x i32], i8 } { [999999999 x i32] undef, i8 1 }",
    "4194304 values": lambda: kernel("add <16384 x i32> splat (i32 1), splat (i32 2)\n" * 2000),
    "64 MiB": lambda: " " * ((64 << 20) + 1),
    "65537 bytes of LDS, and the processor has 65536": lambda: lds_array(65537),
    "99999999999 bytes of LDS": lambda: lds_array(99999999999),
    "of scratch for each lane": lambda: private_array(1 << 20),
    "bytes of scratch for each lane, which no processor has": lambda: private_array(99999999999),
    "a value of <16384 x i64> is too large: the limit is 65536 bytes": lambda: kernel(
        "%v = load volatile <16384 x i64>, ptr addrspace(1) %p"
    ),
    "the section .data larger than 268435456 bytes": lambda: kernel(
        "store i8 0, ptr addrspace(1) @g",
        "@g = addrspace(1) global {i8, [9999999999 x i8]} {i8 1, [9999999999 x i8] undef}",
    ),
    "arguments must fit in 1048576 bytes": lambda: (
        "define amdgpu_kernel void @k(ptr addrspace(4) byref([9999999999 x i8]) %a) { ret void }"
    ),
    "v300": lambda: kernel('%r = call i32 asm sideeffect "", "={v300}"()'),
    "registers": lambda: kernel('%r = call {TEN} asm sideeffect "", "=s,=s,=s,=s,=s,=s,=s,=s"()').replace(
        "TEN", ", ".join(["<16 x i32>"] * 8)
    ),
}


def refuse_all():
    """Runs in a process of its own, which the system ends if one input takes too long."""
    import signal

    messages = {}
    for limit, text in PAST_A_LIMIT.items():
        signal.setitimer(signal.ITIMER_PROF, SECONDS)
        try:
            amdgpu_cc.compile(text(), "gfx942")
        except CompileError as error:
            messages[limit] = error.message
    # The peak that getrusage gives starts from the parent's.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(json.dumps([messages, int(peak) << 10]))


def test_calls_that_double_are_not_inlined_without_end():
    head = "define internal void @f{}(ptr %p) alwaysinline"
    text = f"{head.format(0)} {{ store volatile i8 0, ptr %p ret void }}\n" + "".join(
        f"{head.format(n + 1)} {{ {f'call void @f{n}(ptr %p) ' * 2} ret void }}\n" for n in range(40)
    )
    module = amdgpu_cc.optimize(kernel("call void @f40(ptr null)", text), "gfx942", pipeline=["inline"])
    assert str(module).count("store volatile") < 1 << 20


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's timers and its unit of memory")
def test_each_refusal_names_its_limit_and_is_cheap():
    words = [sys.executable, "-c", "import test_limits; test_limits.refuse_all()"]
    messages, memory = json.loads(subprocess.run(words, cwd=ROOT / "tests", capture_output=True, check=True).stdout)
    assert {limit: messages.get(limit) for limit in PAST_A_LIMIT if limit not in messages.get(limit, "")} == {}
    assert not [message for message in messages.values() if "internal error" in message]
    assert memory < MEMORY
