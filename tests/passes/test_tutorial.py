import re

from support import ROOT, command

BLOCKS = re.findall(r"```python\n(.*?)```", (ROOT / "docs/writing-a-pass.md").read_text("utf-8"), re.DOTALL)


def test_tutorial_runs_and_prints_what_it_says(capsys):
    exec("\n".join(BLOCKS), {})
    (promised,) = re.findall(r"print\(remark\)  # (.*)", BLOCKS[1])
    assert promised in capsys.readouterr().out


def test_first_block_loads_from_the_command_line(tmp_path):
    (tmp_path / "wrap_once.py").write_text(BLOCKS[0], "utf-8")
    kernel = BLOCKS[1].split('"""')[1].encode()
    ran = command("opt", "-", "-mcpu=gfx942", "--load", tmp_path / "wrap_once.py", "-passes=wrap-once", stdin=kernel)
    assert (ran.status, "umin" in ran.text) == (0, True), ran.errors
