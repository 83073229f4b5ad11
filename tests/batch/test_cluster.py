import importlib.util
import os
import socket

import pytest
from support.local_ray import QUIET, local_cluster
from support.manual import run_examples

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs Ray")


@pytest.fixture(scope="module")
def address():
    with local_cluster() as found:
        yield found


def comparable(rows):
    return [{**row, "compile_seconds": None} for row in rows]


def test_a_killed_worker_changes_nothing(space, address):
    space.fill(300)
    space.write("in/0007.ll", "bogus")
    # The pass runs in a child of the Ray worker, and kills that worker the first time that it meets this kernel.
    fuse = repr(str(space.root / "fuse"))
    kill = f"os.unlink({fuse}); os.kill(os.getppid(), signal.SIGKILL)"
    flag = space.write_pipeline(f"if name == 'k150' and os.path.exists({fuse}): {kill}")
    local = space.batch(flag, "--no-cache", out="local", status=1)
    lit = space.write("fuse", "")
    assert comparable(space.batch(flag, f"--ray={address}", status=1)) == comparable(local)
    assert not lit.exists()
    assert space.files("out") | {"results.jsonl": None} == space.files("local") | {"results.jsonl": None}
    assert sum(row["cached"] for row in space.batch(flag, status=1)) == 299


def test_the_time_limit_holds_there_too(space, address):
    space.fill(3)
    flag = space.write_pipeline("name == 'k1' and time.sleep(60)")
    rows = space.batch(flag, f"--ray={address}", "--timeout=3", status=1)
    assert ["limit of 3 seconds" in (row["error"] or "") for row in rows] == [False, True, False]


def test_the_manuals_example(tmp_path, address):
    run_examples("docs/cluster.md", tmp_path, CLUSTER=address)
    assert (tmp_path / "out/matmul.hsaco").exists()


def test_a_cluster_that_is_not_there(space):
    space.fill(1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        flag = f"--ray=127.0.0.1:{deaf.getsockname()[1]}"
        assert "cannot reach a Ray cluster" in space.run(*space.arguments(flag), status=2, env=os.environ | QUIET)
