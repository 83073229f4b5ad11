"""Run a kernel on the emulator."""

from __future__ import annotations

import argparse
import io
import re
from pathlib import Path
from typing import Any

from ..errors import CodeObjectError, CompileError, KernelFault, LaunchError
from ..files import write_atomically

_TYPES = {f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
_TYPES |= {f"f{bits}": f"float{bits}" for bits in (16, 32, 64)}
_ARGUMENT = re.compile(rf"({'|'.join(_TYPES)})(?:\[(\d+)\])?(?:=(.+))?")
_FORMS = "i32=7, f32[64], f32[64]=1.5, f32[64]=iota, f32[64]=random, i32[3]=4,5,6, FILE.npy, hex=0a0b or null"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", help="a linked code object, or IR to compile first")
    parser.add_argument("--kernel", help="its name, if there are several")
    parser.add_argument("-mcpu", "--cpu", "--mcpu", dest="cpu", help="the processor to compile IR for")
    parser.add_argument("--grid", type=sizes, default=[1], metavar="X[,Y[,Z]]", help="workgroups (1)")
    parser.add_argument("--block", type=sizes, default=[64], metavar="X[,Y[,Z]]", help="work-items of each (64)")
    parser.add_argument(
        "--cluster", type=sizes, default=[1], metavar="X[,Y[,Z]]", help="workgroups of each cluster (1)"
    )
    parser.add_argument("--arg", action="append", default=[], help=f"the next argument: {_FORMS}")
    parser.add_argument("--dynamic-lds", type=int, default=0, metavar="BYTES")
    parser.add_argument("--step-limit", type=int, metavar="N", help="the most instructions of one workgroup")
    parser.add_argument("--save", type=Path, metavar="DIR", help="write each array to DIR/argumentN.npy")


def sizes(text: str) -> list[int]:
    return [int(size) for size in text.split(",")]


def run(args: argparse.Namespace) -> int:
    import numpy as np

    from .. import emulator

    try:
        binary = _binary(Path(args.input), args.cpu)
        kernel = args.kernel or _only_kernel(binary)
        arguments = [_argument(text, seed) for seed, text in enumerate(args.arg)]
        arrays = {index: value.tobytes() for index, value in enumerate(arguments) if isinstance(value, np.ndarray)}
        step_limit = emulator.STEP_LIMIT if args.step_limit is None else args.step_limit
        counts = emulator.launch(
            binary, kernel, grid=args.grid, block=args.block, cluster=args.cluster, args=arguments,
            dynamic_lds=args.dynamic_lds, step_limit=step_limit,
        )  # fmt: skip
        for index, before in arrays.items():
            if arguments[index].tobytes() != before:
                print(f"argument {index}: {np.array2string(arguments[index], threshold=64, edgeitems=4)}")
            if args.save:
                args.save.mkdir(parents=True, exist_ok=True)
                np.save(file := io.BytesIO(), arguments[index])
                write_atomically(args.save / f"argument{index}.npy", file.getvalue())
    except OSError as error:
        raise CompileError(error.strerror or str(error), error.filename) from None
    except (CodeObjectError, LaunchError, KernelFault) as error:
        raise CompileError(str(error), args.input) from None
    print(f"{counts.instructions} instructions, an estimated {counts.cycles} cycles")
    return 0


def _binary(path: Path, cpu: str | None) -> bytes:
    from .. import compile

    data = path.read_bytes()
    return data if data.startswith(b"\x7fELF") else compile(path, cpu=cpu).binary


def _only_kernel(binary: bytes) -> str:
    from ..code_object import read_kernels

    names = list(read_kernels(binary))
    if len(names) != 1:
        raise LaunchError(f"choose a kernel with --kernel; the code object has: {', '.join(names) or 'none'}")
    return names[0]


def _argument(text: str, seed: int) -> Any:
    import numpy as np

    try:
        if text == "null":
            return None
        if text.endswith(".npy"):
            return np.load(text)
        if text.startswith("hex="):
            return bytes.fromhex(text.removeprefix("hex="))
        if not (match := _ARGUMENT.fullmatch(text)):
            raise ValueError(f"write one such as {_FORMS}")
        dtype, count, contents = np.dtype(_TYPES[match[1]]), int(match[2] or 1), match[3] or "0"
        if contents == "iota":
            array = np.arange(count).astype(dtype)
        elif contents == "random":
            array = (np.random.default_rng(seed).random(count) * (1 if dtype.kind == "f" else 100)).astype(dtype)
        else:
            values = [float(value) if dtype.kind == "f" else int(value, 0) for value in contents.split(",")]
            if len(values) not in (1, count):
                raise ValueError(f"it has {len(values)} values, not {count}")
            array = np.full(count, np.array(values, dtype))
        return array if match[2] else array[0]
    except (ValueError, OverflowError, EOFError, MemoryError) as error:
        raise LaunchError(f"bad argument '{text}': {error}") from None
