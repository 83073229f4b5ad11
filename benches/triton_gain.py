"""What amdgpu_cc saves of a whole `triton.compile`, with no cache. See docs/integrations.md."""

import argparse
import tempfile
import time
from statistics import geometric_mean

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from amdgpu_cc.integrations import triton as integration


@triton.jit
def add(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


@triton.jit
def softmax(x: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    column = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * n + column, column < n, float("-inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row))
    tl.store(out + tl.program_id(0) * n + column, weights / tl.sum(weights), column < n)


@triton.jit
def matmul(a: tl.tensor, b: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    rows = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))[:, None]
    columns = (tl.program_id(1) * BLOCK + tl.arange(0, BLOCK))[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, n, 32):
        depth = start + tl.arange(0, 32)
        total = tl.dot(tl.load(a + rows * n + depth[None, :]), tl.load(b + depth[:, None] * n + columns), total)
    tl.store(out + rows * n + columns, total)


@triton.jit
def attention(q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    tile = tl.arange(0, BLOCK)[:, None] * BLOCK + tl.arange(0, BLOCK)[None, :]
    own = tl.program_id(0) * BLOCK * BLOCK + tile
    queries, total = tl.load(q + own), tl.zeros((BLOCK, BLOCK), tl.float32)
    peak, mass = tl.full((BLOCK,), float("-inf"), tl.float32), tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n * BLOCK, BLOCK * BLOCK):
        scores = tl.dot(queries, tl.trans(tl.load(k + start + tile)))
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        total = tl.dot(weights.to(tl.float16), tl.load(v + start + tile), total * decay[:, None])
        peak, mass = higher, mass * decay + tl.sum(weights, 1)
    tl.store(out + own, total / mass[:, None])


BLOCKS = {add: 1024, softmax: 2048, matmul: 128, attention: 64}


def milliseconds(kernel: triton.JITFunction, cpu: str) -> float:
    """The CPU time of one compile."""
    signature = {name: {"n": "i32", "BLOCK": "constexpr"}.get(name, "*fp16") for name in kernel.arg_names}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(signature) - 1)}
    source = ASTSource(kernel, signature, {"BLOCK": BLOCKS[kernel]}, aligned)
    began = time.process_time()
    triton.compile(source, target=GPUTarget("hip", cpu, 64 if cpu.startswith("gfx9") else 32))
    return 1e3 * (time.process_time() - began)


def least_times(kernel: triton.JITFunction, cpu: str, rounds: int) -> tuple[float, float]:
    """With Triton's back end and with ours, taking turns."""
    theirs, ours = [], []
    for _ in range(rounds):
        integration.disable()
        theirs.append(milliseconds(kernel, cpu))
        integration.enable()
        ours.append(milliseconds(kernel, cpu))
    return min(theirs), min(ours)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds, gains = parser.parse_args().rounds, []
    with tempfile.TemporaryDirectory() as triton.knobs.cache.dir:
        triton.knobs.compilation.always_compile = True
        print("| Kernel | Processor | Triton alone | With amdgpu_cc | Times faster |\n" + "| --- " * 5 + "|")
        for kernel in BLOCKS:
            for cpu in ("gfx942", "gfx1100"):
                theirs, ours = least_times(kernel, cpu, rounds)
                gains.append(theirs / ours)
                print(f"| {kernel.__name__} | {cpu} | {theirs:.0f} ms | {ours:.0f} ms | {gains[-1]:.2f} |")
    print(f"\n{geometric_mean(gains):.2f} times faster, as a geometric mean")
