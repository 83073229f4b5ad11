import csv
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from support import command

import amdgpu_cc
from amdgpu_cc.batch import spawned, workers
from amdgpu_cc.batch.cache import Cache, Entry
from amdgpu_cc.digests import digest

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


def test_a_list_from_a_pipe_and_processors_from_folders(space):
    names = ["gfx90a/gfx1100/deep/a.ll", "gfx942/b.ll"]
    for name in names:
        space.write(name, space.kernel())
    process = space.start("batch", "@-", "--out=out", "--cpu-from-folder", "--no-cache", stdin=subprocess.PIPE)
    process.communicate("\n".join(names))
    assert [(row["source"], row["cpu"]) for row in space.rows()] == [(names[0], "gfx1100"), (names[1], "gfx942")]


def test_warnings_and_what_passes_print_are_shown(space):
    space.fill(1)
    flag = space.write_pipeline("print('seen', name); function.warn(matches[0].instruction, 'look here')")
    first, second = (space.run(*space.arguments(flag), env={**os.environ, "PYTHONUNBUFFERED": ""}) for _ in range(2))
    assert (first.count("seen k0"), second.count("seen k0")) == (1, 0)
    assert all(f"{os.path.join('in', '0000.ll')}:3:3: warning: look here [mine]" in each for each in (first, second))
    assert space.rows()[0]["remarks"] == ["3:3: warning: look here [mine]"]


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
        (["--timeout=-1"], "seconds"),
        (["--out=in/0000.ll"], "cannot write"),
    ],
)
def test_a_bad_setting_stops_the_batch_at_once(space, arguments, message):
    space.fill(2)
    assert space.run(*space.arguments(*arguments), status=2).count(message) >= 1
    assert not (space.root / "out").exists()


def test_spawned_workers_do_the_same(space, monkeypatch):
    """As on macOS and Windows."""
    space.fill(2)
    flag = space.write_pipeline("pass")
    space.batch(flag, "--no-cache", out="forked")
    monkeypatch.setattr(workers, "processes", spawned)
    monkeypatch.chdir(space.root)
    assert command(*space.arguments(flag, "--jobs=1")).status == 0
    assert space.files("out")["0001.hsaco"] == space.files("forked")["0001.hsaco"]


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
    space.write("cache/a/a-file-of-mine.txt", "x" * 50_000)
    space.batch("--cache-size=40K")
    files = space.files("cache")
    assert files.pop("a/a-file-of-mine.txt")
    assert 25_000 < sum(map(len, files.values())) <= 41 << 10


def test_the_entries_used_longest_ago_go_first(tmp_path):
    cache, entry = Cache(str(tmp_path), 3500), Entry(bytes(1000), b"", b"")
    keys = [digest(bytes([number])) for number in range(4)]
    for age, key in enumerate(keys[:3]):
        cache.put(key, entry)
        os.utime(next(tmp_path.glob(f"*/{key}")), (age, age))
    cache.trim()
    assert cache.get(keys[0]) == entry
    cache.put(keys[3], entry)
    cache.trim()
    assert [cache.get(key) is not None for key in keys] == [True, False, True, True]
    Cache(str(tmp_path), 0).trim()
    assert not list(tmp_path.glob("*/*"))


def test_a_home_that_cannot_be_written_only_costs_the_cache(space):
    space.fill(1)
    environment = {**os.environ, "AMDGPU_CC_CACHE": str(space.write("file", ""))}
    printed = space.run("batch", "in", "--out=out", "-mcpu=gfx942", env=environment)
    assert "1 compiled" in printed
    assert "--cache-dir" in printed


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


@pytest.mark.parametrize("full", ["out", "cache"])
def test_a_full_disk_is_a_clear_error_and_leaves_whole_files(space, full):
    """The disk is a small one in memory, which only these processes see."""
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mkdir -p {full} && mount -t tmpfs -o size=64k none {full}"
    if not shutil.which("unshare") or subprocess.run([*private, mount], cwd=space.root).returncode:
        pytest.skip("cannot mount a small disk")
    space.fill(40)
    script = f'{mount} && "$@"; status=$?; cp -a {full} kept; exit $status'
    words = [*private, script, "sh", sys.executable, "-m", "amdgpu_cc.cli", *space.arguments()]
    done = subprocess.run(words, cwd=space.root, capture_output=True, text=True)
    [message] = done.stderr.splitlines()
    assert (done.returncode, message.startswith(f"amdgpu-cc: error: cannot write {full}/")) == (2, True)
    assert "No space left on device" in message
    kept = space.files("kept")
    space.batch()
    assert kept
    assert kept.keys() < space.files(full).keys()
    if full == "out":
        assert kept.items() < space.files("out").items()
    else:
        assert sum(cached(space.batch("--cache-dir=kept"))) == len(kept)


def test_names_stay_text_in_csv(space):
    names = ["=1+1", "@a", "-x,\\22y\\0A", "plain"]
    space.write("in/+cmd.ll", "".join(map(space.kernel, names)))
    space.batch("--csv=table.csv")
    with open(space.root / "table.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["kernel"] for row in rows] == ["'=1+1", "'@a", "'-x,\"y\n", "plain"]
    assert rows[0]["source"] == "'+cmd.ll"


def totals_by_duckdb(path):
    return pytest.importorskip("duckdb").read_json(str(path)).aggregate("sum(vgprs), count(error)").fetchall()[0]


def totals_by_pandas(path):
    table = pytest.importorskip("pandas").read_json(path, lines=True)
    return table.vgprs.sum(), table.error.count()


@pytest.mark.parametrize("totals", [totals_by_duckdb, totals_by_pandas])
def test_other_tools_read_the_results(space, totals):
    space.fill(3)
    odd = os.fsdecode(b'in/\xff\\"\n') if sys.platform == "linux" else "in/odd"
    space.write(f"{odd}bad.ll", "bogus")
    space.write(f"{odd}good.ll", space.kernel("\\FF\\0A"))
    space.write("in/no kernel.ll", "define void @f() {\n  ret void\n}")
    rows = space.batch(status=1)
    assert len(rows) == 6
    assert len({tuple(row) for row in rows}) == 1, "every row has every column"
    assert totals(space.root / "out/results.jsonl") == (sum(row["vgprs"] or 0 for row in rows), 1)


@only_linux
def test_a_terminal_gets_a_bar(space):
    import pty

    space.fill(4)
    ours, theirs = pty.openpty()
    arguments = space.arguments(space.write_pipeline("time.sleep(0.15)"), "--jobs=1")
    process = space.start(*arguments, stderr=theirs, env={**os.environ, "TERM": "xterm"})
    process.communicate()
    assert b"4/4" in os.read(ours, 1 << 16)
