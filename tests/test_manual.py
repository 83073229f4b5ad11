"""The examples in the README and the manual run."""

import re
import runpy
from importlib.util import find_spec

import pytest
from support import ROOT, llvm_tool
from support.manual import BLOCK, run_examples

#: With the optional packages that each needs. The tutorial and the page on clusters have tests of their own.
PAGES = {
    "README.md": [],
    "docs/api.md": [],
    "docs/batch.md": ["duckdb", "pandas"],
    "docs/command-line.md": [],
    "docs/emulator.md": [],
    "docs/from-llc.md": [],
    "docs/integrations.md": ["tinygrad", "triton"],
    "docs/rules.md": [],
}


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, tmp_path):
    if missing := [name for name in PAGES[page] if not find_spec(name)]:
        pytest.skip(f"needs {missing}")
    variables = {"AMDGPU_CC_CLANG": llvm_tool("clang")} if "integrations" in page else {}
    run_examples(page, tmp_path, TRITON_CACHE_DIR=str(tmp_path / "triton-cache"), **variables)


def test_the_first_example(capsys):
    runpy.run_path(str(ROOT / "examples/saxpy.py"))
    assert capsys.readouterr().out.count("y = [1. 3. 5. 7.], all 1000 correct") == 2


def test_links_lead_somewhere_and_every_page_is_listed():
    pages, linked = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")], {}
    for page in pages:
        prose = BLOCK.sub("", page.read_text("utf-8"))
        linked[page] = {(page.parent / link).resolve() for link in re.findall(r"\]\(([^)#:]+)[)#]", prose)}
    assert not [str(path) for paths in linked.values() for path in paths if not path.exists()]
    assert not [page.name for page in pages[1:] if not {page.resolve(), page.parent.resolve()} & linked[pages[0]]]
