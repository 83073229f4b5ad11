"""Rewrites the table on each page of docs/optimizations: kernels of the tests with a pass on, off, and from llc-22.

With a folder of IR files as its argument, it instead reports how often amdgpu-sink-buffer-offsets fires there, and
what it saves.
"""

import re
import subprocess
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import amdgpu_cc

ROOT = Path(__file__).parents[1]
CPU = "gfx942"
FIGURES = {
    "private_segment_fixed_size": "Scratch bytes",
    "group_segment_fixed_size": "LDS bytes",
    "vgpr_count": "VGPRs",
}
INSTRUCTION = re.compile(
    r"^\s+(?!s_wait|s_nop|s_delay|s_clause|s_code_end)(?:[sv]|ds|buffer|global|flat|scratch)_\w+", re.M
)


def measure(assembly: str) -> list[int]:
    figures = [sum(map(int, re.findall(rf"\.{key}:\s+(\d+)", assembly))) for key in FIGURES]
    return [*figures, len(INSTRUCTION.findall(assembly))]


def from_llvm(text: str) -> str:
    """LLVM 22 has no address space 13."""
    text = text.replace("addrspace(13)", "addrspace(5)")
    command = ["llc-22", "-O3", f"-mcpu={CPU}"]
    return subprocess.run(command, input=text, text=True, stdout=subprocess.PIPE, check=True).stdout


def table(name: str, kernels: Mapping[str, Any], opt_level: int = 3, never: Sequence[str] = ()) -> str:
    level = (
        "" if opt_level == 3 else f" Ours are at `-O{opt_level}`, where nothing else keeps the objects in registers."
    )
    level += "".join(f" `{other}`, which could also take these objects, is off." for other in never)
    lines = [
        f"Each cell is with the pass / without it / from `llc-22 -O3`, for {CPU}.{level}",
        "Instructions are static, less waits and hints. `python benches/optimization_tables.py` makes the table.",
        "",
        f"| Kernel | {' | '.join(FIGURES.values())} | Instructions |",
        "| --- " * 5 + "|",
    ]
    for title, kernel in kernels.items():
        ours = [
            amdgpu_cc.compile(kernel.text, CPU, opt_level=opt_level, disable=[*off, *never]).assembly
            for off in ([], [name])
        ]
        cells = zip(*map(measure, [*ours, from_llvm(kernel.text)]), strict=True)
        lines.append(f"| {title} | {' | '.join(' / '.join(map(str, cell)) for cell in cells)} |")
    return "\n".join(lines)


def write_tables() -> None:
    sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "tests/passes")]
    import test_promote_alloca as arrays
    import test_sink_buffer_offsets as buffers
    import test_vector_idiom as copies
    import test_vgpr_objects as objects

    sunk = "i32", "and a constant", "soffset in use", "shifted", "masked lanes", "wholly uniform", "scalar load"
    pages = {
        "vector-idiom": table(copies.PASS, copies.REWRITTEN, never=[arrays.PASS]),
        "promote-alloca": table(arrays.PASS, arrays.KERNELS),
        "sink-buffer-offsets": table(buffers.PASS, {name: buffers.KERNELS[name] for name in sunk}),
        "vgpr-objects": table(objects.PASS, objects.IN_REGISTERS, opt_level=0),
    }
    for page, text in pages.items():
        path = ROOT / f"docs/optimizations/{page}.md"
        marked = r"(<!-- table: [\w-]+ -->\n).*?(<!-- end -->)"
        path.write_text(re.sub(marked, rf"\g<1>{text}\n\2", path.read_text("utf-8"), flags=re.DOTALL), "utf-8")


def survey(folder: str) -> None:
    name = "amdgpu-sink-buffer-offsets"
    outcomes, changed, totals = Counter(), 0, Counter()
    paths = sorted(Path(folder).rglob("*.ll"))
    for path in paths:
        on, off = (amdgpu_cc.compile(path, options={"fp-contract": "fast"}, disable=off) for off in ([], [name]))
        outcomes.update(
            re.sub(r"\d+ to", "a constant to", each.message) for each in on.diagnostics if each.pass_name == name
        )
        if on.binary != off.binary:
            changed += 1
            for side, code in (("with", on), ("without", off)):
                *_, vgprs, instructions = measure(code.assembly)
                vector = len(re.findall(r"^\s+v_", code.assembly, re.M))
                totals.update(
                    {("VGPRs", side): vgprs, ("instructions", side): instructions, ("VALU instructions", side): vector}
                )
    for message, count in outcomes.most_common():
        print(f"{count:6}  {message}")
    print(f"It changes {changed} of {len(paths)} files. In those:")
    for figure in ("instructions", "VALU instructions", "VGPRs"):
        print(f"  {figure}: {totals[figure, 'without']} -> {totals[figure, 'with']}")


if __name__ == "__main__":
    survey(sys.argv[1]) if sys.argv[1:] else write_tables()
