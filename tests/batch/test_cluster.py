"""A Ray cluster of this machine alone, on loopback."""

import pytest

ray = pytest.importorskip("ray")


@pytest.fixture(scope="module")
def address():
    with pytest.MonkeyPatch.context() as patch:
        # Keeps Ray on loopback, and from reporting its use.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        context = ray.init(
            "local", num_cpus=2, include_dashboard=False, object_store_memory=80 << 20, _node_ip_address="127.0.0.1"
        )
        yield context.address_info["gcs_address"]
        ray.shutdown()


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
