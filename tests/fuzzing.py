"""Feeds damaged inputs to each reader. All must be accepted or refused: never a panic, a hang or runaway memory."""

import argparse
import random
import re
import resource
import signal
import time
from collections import Counter
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from support import ROOT
from support.assembly_samples import dual_samples, single_samples

import amdgpu_cc
from amdgpu_cc import _core, checker, emulator, tables
from amdgpu_cc.cli import selftest
from amdgpu_cc.code_object import read_kernels
from amdgpu_cc.errors import CodeObjectError, CompileError, KernelFault, LaunchError
from amdgpu_cc.targets.processors import parse_target

CPUS = "gfx900", "gfx950", "gfx1100", "gfx1250"
SECONDS, MEMORY = 10, 1 << 30
TOKEN = re.compile(rb'[\w.%@!#$+-]+|"[^"\n]*"|\s+|.', re.DOTALL)
ASSEMBLY_TOKEN = re.compile(rb"\d+|[a-z_]\w*?(?=\d*\b)|\s+|.", re.DOTALL)
EDGES = b"0 -1 65 65536 2147483647 4294967296 99999999999999999999 i1 i129 void {} undef \0".split()
PEERS = [
    words.split()
    for words in (
        b"i1 i3 i8 i16 i24 i32 i64 i65 i128 i1000",
        b"half bfloat float double",
        b"0 1 2 3 4 5 7 8 13 16 31 32 64 255 256 1000 -1 65536 2147483647 undef poison",
        b"0 1 2 3 4 5 6 7 8 13",
        b"add sub mul and or xor shl lshr ashr udiv sdiv urem srem",
        b"fadd fsub fmul fdiv frem",
        b"eq ne ult ule ugt uge slt sle sgt sge",
        b"amdgpu_kernel internal fastcc",
    )
]
CONSTRAINTS = [*"vvsainr01", "{v5}", "{s[4:5]}", "{vcc}", "{v999}", "*m", "~{memory}", "~{m0}", "~{v0}"]
OPERAND_TYPES = ["i32", "i32", "float", "i64", "i16", "i1", "<4 x i32>", "ptr"]


def mutate(tokens, chance):
    """Mostly swaps a token for one that looks like it, so that many inputs get past the syntax."""
    tokens = list(tokens)
    for _ in range(chance.choice([1, 1, 2, 4])):
        at, other = chance.randrange(len(tokens)), chance.randrange(len(tokens))
        match chance.randrange(12):
            case 0:
                tokens[at] = b""
            case 1:
                tokens[at] = chance.choice(EDGES)
            case 2:
                tokens[at:at] = tokens[other : other + chance.randrange(30)]
            case 3:
                tokens[at] = chance.randbytes(1)
            case 4:
                tokens = tokens[: at + 1]
            case 5:
                at = next((index for index in range(at, len(tokens)) if tokens[index].isdigit()), at)
                tokens[at] = chance.choice(EDGES[:7])
            case _:
                at = next((index for index in range(at, len(tokens)) if len(tokens[index].strip()) > 1), at)
                alike = (each for each in tokens[other:] if each[:1] == tokens[at][:1] and each != tokens[at])
                tokens[at] = next(alike, tokens[other])
    return b"".join(tokens)


def swap_peers(tokens, chance):
    """Swaps a type, an opcode or a number for another, here or everywhere, which often leaves valid IR."""
    for _ in range(chance.choice([1, 1, 2, 3])):
        peers = chance.choice(PEERS)
        if places := [at for at, token in enumerate(tokens) if token in peers]:
            at, new, everywhere = chance.choice(places), chance.choice(peers), chance.random() < 0.5
            tokens = list(tokens)
            for place in [each for each in places if tokens[each] == tokens[at]] if everywhere else [at]:
                tokens[place] = new
    return b"".join(tokens)


def sample_texts():
    return [(ROOT / "examples/saxpy.ll").read_bytes(), *(text.encode() for _, text in selftest.kernels())]


@cache
def ir_samples():
    texts = [path.read_bytes() for path in sorted((ROOT / "tests").rglob("*.ll"))] + sample_texts()
    return [TOKEN.findall(re.sub(rb"(?m)^\s*;.*\n", b"", text)) for text in texts]


@cache
def assembly_samples(cpu):
    target = parse_target(cpu)
    groups = [*single_samples(target), *dual_samples(target)]
    return [ASSEMBLY_TOKEN.findall(line.encode()) for lines in groups for line in lines]


@cache
def object_samples():
    return [amdgpu_cc.compile(text, cpu).binary for text in sample_texts() for cpu in CPUS]


def damaged_assembly(chance, cpu):
    return mutate(chance.choice(assembly_samples(cpu)), chance)


def parse_ir(chance):
    str(amdgpu_cc.parse(mutate(chance.choice(ir_samples()), chance)))


def compile_ir(chance):
    text = chance.choice([mutate, swap_peers])(chance.choice(ir_samples()), chance)
    assert amdgpu_cc.compile(text, chance.choice(CPUS), opt_level=chance.choice([0, 3, 3])).assembly


def assemble(chance):
    isa = tables.instructions(parse_target(cpu := chance.choice(CPUS)))
    try:
        code = _core.assemble(isa, damaged_assembly(chance, cpu).decode(errors="replace"), chance.random() < 0.5)
    except ValueError as error:
        raise CompileError(str(error)) from None
    with suppress(ValueError):
        _core.disassemble(isa, code)


def compile_inline_assembly(chance):
    """Some registers become operands, whose constraints and types need not suit them."""
    cpu, count = chance.choice(CPUS), chance.randrange(3)
    text = damaged_assembly(chance, cpu) if chance.random() < 0.5 else b"".join(chance.choice(assembly_samples(cpu)))
    text = re.sub(rb"\b[vs]\d+", lambda _: b"$%d" % chance.randrange(count + 1), text, count=chance.randint(1, 3))
    result, *types = chance.choices(OPERAND_TYPES, k=count + 1)
    constraints = [chance.choice(["=v", "=v", "=&v", "=s", f"={chance.choice(CONSTRAINTS)}"])]
    constraints += chance.choices(CONSTRAINTS, k=count + (chance.random() < 0.1))
    operands = ", ".join(f"{ty} {chance.choice([f'%a{n}', 'zeroinitializer'])}" for n, ty in enumerate(types))
    parameters = "".join(f", {ty} %a{n}" for n, ty in enumerate(types))
    escaped = "".join(f"\\{byte:02X}" for byte in text)
    ir = f"""define amdgpu_kernel void @k(ptr addrspace(1) %out{parameters}) {{
      %r = call {result} asm sideeffect "{escaped}", "{",".join(constraints)}"({operands})
      store {result} %r, ptr addrspace(1) %out
      ret void
    }}"""
    assert amdgpu_cc.compile(ir, cpu).assembly


def damaged_object(chance):
    data = bytearray(chance.choice(object_samples()))
    for _ in range(chance.choice([1, 1, 2, 8])):
        # Much of a file is padding.
        at = next(at for at in iter(lambda: chance.randrange(len(data)), None) if any(data[max(at - 4, 0) : at + 4]))
        match chance.randrange(8):
            case 0 | 1:
                data[at & ~3 : (at & ~3) + 4] = chance.choice([0, 1 << 30, 2**31 - 1, 2**32 - 1]).to_bytes(4, "little")
            case 2 | 3:
                data[at] = chance.randrange(256)
            case _:
                data[at] ^= 1 << chance.randrange(8)
    return bytes(data[: chance.randrange(len(data))] if chance.random() < 0.02 else data)


def check_object(chance):
    checker.check(damaged_object(chance))


def launch_object(chance):
    for name, kernel in read_kernels(binary := damaged_object(chance)).items():
        arguments = [
            np.ones(1024, np.uint32)
            if kind == "global_buffer"
            else bytes([8] * min(size, 1)).ljust(min(size, 64), b"\0")
            for kind, size in kernel.arguments
        ]
        emulator.launch(binary, name, block=40, args=arguments, step_limit=2000, dynamic_stack=256)


#: Each with its share of the inputs, which is larger for the quick ones.
READERS = {
    "ir": (parse_ir, 0.35),
    "ir-compiled": (compile_ir, 0.08),
    "assembly": (assemble, 0.3),
    "inline-assembly": (compile_inline_assembly, 0.07),
    "object-checked": (check_object, 0.1),
    "object-launched": (launch_object, 0.1),
}


def outcome(reader, seed):
    """ "accepted", "refused", or what went wrong."""
    try:
        READERS[reader][0](random.Random(seed))
    except (CompileError, CodeObjectError, LaunchError, KernelFault) as error:
        is_fault = "internal error" in str(error) or isinstance(error, amdgpu_cc.errors.PassError)
        return re.sub(r"\d\d\d\d+", "_", str(error)[:200]) if is_fault else "refused"
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return repr(error)[:200]
    return "accepted"


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1_000_000, help="inputs for all readers together")
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--readers", nargs="+", default=list(READERS), choices=READERS)
    parser.add_argument("--progress", type=Path, help="a file that names the input, in case the process dies on it")
    args, failed = parser.parse_args(), False
    # Address space is reserved well ahead of its use.
    resource.setrlimit(resource.RLIMIT_AS, (3 * MEMORY, 3 * MEMORY))
    with open(args.progress or "/dev/null", "wb", buffering=0) as progress:
        for reader in args.readers:
            counts, slowest = Counter(), (0, 0)
            outcome(reader, 0)
            for seed in range(args.first, args.first + round(args.count * READERS[reader][1])):
                progress.seek(0)
                progress.write(f"{reader} {seed:<20}".encode())
                signal.setitimer(signal.ITIMER_PROF, SECONDS)
                began = time.process_time()
                counts[result := outcome(reader, seed)] += 1
                slowest = max(slowest, (time.process_time() - began, seed))
                if counts[result] == 1 and result not in ("accepted", "refused"):
                    print(f"{reader}, seed {seed}: {result}", flush=True)
            faults = counts.total() - counts["accepted"] - counts["refused"]
            failed |= faults > 0 or peak_memory() > MEMORY
            print(
                f"{reader}: {counts.total()} inputs, {counts['accepted']} accepted, {faults} faults; the slowest took "
                f"{slowest[0]:.2f} s (seed {slowest[1]}); {peak_memory() >> 20} MiB at most",
                flush=True,
            )
    signal.setitimer(signal.ITIMER_PROF, 0)
    return int(failed)


if __name__ == "__main__":
    raise SystemExit(main())
