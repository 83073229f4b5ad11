import re
import shutil
import statistics

import pytest
from support.llvm import run_tool

HOSTILE = "</script><img src=x onerror=alert(1)>"
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture
def sides(space):
    """Of three kernels one grows, one shrinks and one stays. A fourth goes."""
    for out, works in (("a", (2, 4, 1, 1)), ("b", (3, 3, 1))):
        shutil.rmtree(space.root / "in", ignore_errors=True)
        for file, name, work in zip("wxyz", ("grows", HOSTILE, "stays", "goes"), works, strict=False):
            space.write(f"in/{file}.ll", space.kernel(name, work))
        space.batch(out=out)
    return space


def test_totals_and_regressions(sides):
    printed = sides.run("compare", "a", "b")
    before, after = ([row["instructions"] for row in sides.rows(side)[:3]] for side in "ab")
    row = next(line.split() for line in printed.splitlines() if line.startswith("instructions"))
    assert row[1:3] + row[-2:] == [str(sum(before)), str(sum(after)), "1", "1"]
    assert f"{before[0]} -> {after[0]}  w: grows" in printed
    assert "only in A (1):\n  z: goes" in printed
    assert row[4] == f"{statistics.geometric_mean(b / a for a, b in zip(before, after, strict=True)):.3f}"
    assert "\nscratch_bytes 0 0 +0.00% - 0 0\n" in re.sub(" +", " ", printed)


@pytest.mark.parametrize(
    ("limit", "status"),
    [("instructions", 1), ("instructions=90", 0), ("total:instructions=5%", 0), ("scratch_bytes,missing", 1), ("x", 2)],
)
def test_fail_on(sides, limit, status):
    assert ("failed:" in sides.run("compare", "a", "b", f"--fail-on={limit}", status=status)) == (status == 1)


def test_one_side_may_be_llvms(sides):
    (sides.root / "llvm").mkdir()
    obj = sides.root / "llvm/w.o"
    run_tool("llc", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-filetype=obj", sides.root / "in/w.ll", "-o", obj)
    run_tool("ld.lld", "-shared", obj, "-o", obj.with_suffix(".co"))
    listing = run_tool("llvm-objdump", "-d", obj).decode().split("s_endpgm")[0].splitlines()
    count = sum(line.startswith("\t") and not line.startswith(("\ts_nop", "\ts_wait")) for line in listing)
    printed = sides.run("compare", "llvm", "b/results.jsonl")
    assert "1 kernels on both sides" in printed
    assert printed.split("instructions")[1].split()[0] == str(count)


def test_sides_that_cannot_be_compared(sides):
    assert "no batch results" in sides.run("compare", "in", "b", status=2)
    assert "cannot read absent" in sides.run("compare", "absent", "b", status=2)
    sides.write("next/results.jsonl", '{"format": 2}\n')
    assert "format 2" in sides.run("compare", "a", "next", status=2)
    sides.write("next/results.jsonl", '{"format": 1, "kernel": "k", "output": "w.hsaco", "vgprs": "many"}\n')
    assert "results.jsonl:1: the row's" in sides.run("compare", "a", "next", status=2)
    (sides.root / "a/results.jsonl").unlink()
    (sides.root / "a/w.hsaco").write_bytes((sides.root / "b/w.hsaco").read_bytes()[:300])
    assert "w.hsaco: not a valid code object" in sides.run("compare", "a", "b", status=2)


def test_the_page_in_a_browser(sides):
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    sides.run("compare", "a", "b", "--html=report.html")
    with api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=OFFLINE).new_page()
        events = []
        for event in ("pageerror", "dialog", "console", "request"):
            page.on(event, lambda it: events.append(it))
        page.goto((sides.root / "report.html").as_uri())
        names = page.locator("#kernels td:first-child")
        assert names.all_inner_texts() == ["w: grows", "y: stays", f"x: {HOSTILE}"]
        assert page.locator("#scatter circle").count() == 3
        page.locator("#kernels th", has_text="instructions").click()
        names.first.click()
        assert page.inner_text("#assembly-title") == f"x: {HOSTILE}"
        columns = [page.locator(f"#assembly td:nth-child({n})").all_inner_texts() for n in (1, 2)]
        assert ["".join(column).count("v_div_fixup") for column in columns] == [4, 3]
        page.fill("#filter", "STAY")
        assert names.all_inner_texts() == ["y: stays"]
        assert len(events) == 1, "only the page itself is asked for"
