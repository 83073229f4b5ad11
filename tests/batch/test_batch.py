import csv
import os
import signal
import sys
import time

import pytest

import amdgpu_cc

only_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and signals")


def test_the_tree_is_mirrored_with_the_bytes_of_compile(space):
    names = ["a", "deep/er/b", "é x"]
    paths = [space.write(f"in/{name}.ll", space.kernel("k", 1 + n)) for n, name in enumerate(names)]
    space.write("in/notes.txt", "not IR")
    rows = {row["source"]: row for row in space.batch()}
    files = space.files("out")
    assert files.keys() == {"results.jsonl", *(f"{name}.hsaco" for name in names)}
    for name, path in zip(names, paths, strict=True):
        code, row = amdgpu_cc.compile(path, cpu="gfx942"), rows[f"{name}.ll"]
        assert files[row["output"]] == code.binary
        kernel = code.kernels["k"]
        assert (row["vgprs"], row["occupancy"], row["code_bytes"]) == (kernel.vgprs, kernel.occupancy, kernel.code_size)
        lines = [line.split()[0] for line in code.assembly.splitlines() if line.startswith("\t")]
        assert row["valu"] == sum(line.startswith("v_") for line in lines)


def test_globs_lists_and_several_processors(space):
    for name in ("x/a.ll", "x/skipped.ll", "y/z/b.ll", "y/c.ll"):
        space.write(f"in/{name}", space.kernel())
    (space.root / "list.txt").write_bytes(b"\xef\xbb\xbfin/x/a.ll\r\n\r\n")
    space.run("batch", "@list.txt", "in/y/**/*.ll", "--out=out", "-mcpu=gfx90a:xnack+", "-mcpu=gfx1100", "--no-cache")
    outputs = {f"{cpu}/{name}.hsaco" for cpu in ("gfx90a_xnack+", "gfx1100") for name in ("x/a", "y/z/b", "y/c")}
    assert {row["output"] for row in space.rows()} == outputs == space.files("out").keys() - {"results.jsonl"}


def test_a_bad_file_is_reported_and_the_rest_go_on(space):
    space.fill(3)
    space.write("in/0001.ll", "\n  bogus")
    printed = space.run(*space.arguments(), status=1)
    assert f"{os.path.join('in', '0001.ll')}:2:3: error:" in printed
    assert "1 failed" in printed
    assert [row["error"] is None for row in space.rows()] == [True, False, True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-mcpu=gfx1"], "unknown processor"),
        (["--disable=nothing"], "unknown pass"),
        (["--load=absent.py"], "absent.py"),
        (["--jobs=0"], "jobs"),
        (["--out=in/0000.ll"], "cannot write"),
    ],
)
def test_a_bad_setting_stops_the_batch_at_once(space, arguments, message):
    space.fill(2)
    assert space.run(*space.arguments(*arguments), status=2).count(message) >= 1
    assert not (space.root / "out").exists()


def test_the_time_limit(space):
    space.fill(4)
    rows = space.batch(space.write_pipeline("name == 'k1' and time.sleep(60)"), "--timeout=1", status=1)
    assert ["limit of 1 seconds" in (row["error"] or "") for row in rows] == [False, True, False, False]


def cached(rows):
    return [row["cached"] for row in rows]


def test_the_cache_follows_input_target_options_and_passes(space):
    space.fill(2)
    assert cached(space.batch()) == [False, False]
    assert cached(space.batch(out="again")) == [True, True]
    assert space.files("again")["0001.hsaco"] == space.files("out")["0001.hsaco"]
    space.write("in/0001.ll", space.kernel("changed"))
    assert cached(space.batch()) == [True, False]
    for change in ("--no-cache", "-O1", "-mattr=-xnack", "-fp-contract=fast", "-g", "-mcpu=gfx950"):
        assert not cached(space.batch(change))[-1], change
    flag = space.write_pipeline("pass")
    space.write("passes.py", "import helper\n" + (space.root / "passes.py").read_text())
    for helper, is_hit in (("x = 1", False), ("x = 1", True), ("x = 22", False)):
        space.write("helper.py", helper)
        assert cached(space.batch(flag)) == [is_hit] * 2


def test_a_damaged_entry_is_a_miss(space):
    space.fill(4)
    space.batch()
    entries = sorted((space.root / "cache").glob("*/*"))
    contents = [entry.read_bytes() for entry in entries]
    for entry, damaged in zip(entries, [b"", contents[1][:-9], contents[2][:-1] + b"!", contents[0]], strict=True):
        entry.write_bytes(damaged)
    assert cached(space.batch()) == [False] * 4
    assert cached(space.batch()) == [True] * 4


def test_the_cache_keeps_to_its_size_and_to_its_own_files(space):
    space.fill(40)
    space.write("cache/ab/mine.txt", "x" * 50_000)
    space.batch("--cache-size=40K")
    files = space.files("cache")
    assert files.pop("ab/mine.txt")
    assert 30_000 < sum(map(len, files.values())) <= 40 << 10


def test_batches_share_a_cache_and_a_folder_at_once(space):
    space.fill(60)
    for process in [space.start(*space.arguments("--cache-size=100K")) for _ in range(3)]:
        assert (process.communicate()[1].count("error"), process.returncode) == (0, 0)
    space.batch("--no-cache", out="alone")
    assert space.files("out") | {"results.jsonl": None} == space.files("alone") | {"results.jsonl": None}


@only_linux
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_batch_leaves_whole_files_and_resumes(space, stop):
    space.fill(30)
    hold = space.write("hold", "")
    flag = space.write_pipeline("while name == 'k20' and os.path.exists('hold'): pathlib.Path('held').touch()")
    process = space.start(*space.arguments(flag, "--jobs=1"), start_new_session=True)
    while not (space.root / "held").exists():
        assert process.poll() is None
        time.sleep(0.01)
    os.killpg(process.pid, getattr(signal, stop))
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    before = space.files("out")
    hold.unlink()
    assert cached(space.batch(flag)) == [True] * 20 + [False] * 10
    assert len(before) == 20
    assert before.items() <= space.files("out").items()


@only_linux
def test_a_failed_write_is_a_clear_error_and_leaves_no_partial_file(space):
    import resource

    space.write("in/0000.ll", space.kernel(work=100))

    def refuse_writes():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert "error: cannot write out/0000.hsaco: File too large" in space.run(
        *space.arguments("--no-cache"), status=2, preexec_fn=refuse_writes
    )
    assert not space.files("out")


def test_names_stay_text_in_csv(space):
    names = ["=1+1", "@a", "-x,\\22y\\0A", "plain"]
    space.write("in/+cmd.ll", "".join(map(space.kernel, names)))
    space.batch("--csv=table.csv")
    with open(space.root / "table.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["kernel"] for row in rows] == ["'=1+1", "'@a", "'-x,\"y\n", "plain"]
    assert rows[0]["source"] == "'+cmd.ll"


def test_duckdb_reads_the_results(space):
    duckdb = pytest.importorskip("duckdb")
    space.fill(3)
    space.write(os.fsdecode(b"in/\xff.ll") if sys.platform == "linux" else "in/bad.ll", "bogus")
    rows = space.batch(status=1)
    query = duckdb.read_json(str(space.root / "out/results.jsonl")).aggregate("sum(vgprs), count(error)")
    assert query.fetchall() == [(sum(row["vgprs"] or 0 for row in rows), 1)]


@only_linux
def test_a_terminal_gets_a_bar(space):
    import pty

    space.fill(4)
    ours, theirs = pty.openpty()
    arguments = space.arguments(space.write_pipeline("time.sleep(0.15)"), "--jobs=1")
    process = space.start(*arguments, stderr=theirs, env={**os.environ, "TERM": "xterm"})
    process.communicate()
    assert b"4/4" in os.read(ours, 1 << 16)
