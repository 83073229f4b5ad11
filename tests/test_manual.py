"""The examples in the README and the manual run."""

import re
import runpy
import shlex
import shutil

import pytest
from support import ROOT, command

PAGES = ["README.md", "docs/api.md", "docs/command-line.md", "docs/from-llc.md"]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    blocks, names = BLOCK.findall((ROOT / page).read_text("utf-8")), {}
    assert blocks
    for language, text in blocks:
        if language == "python":
            exec(compile(text, page, "exec"), names)
        for line in re.findall(r"(?m)^amdgpu-cc (.*)", text):
            ran = command(*shlex.split(line, comments=True))
            assert ran.status == 0, ran.errors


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
