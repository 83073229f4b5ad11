import itertools
import os
import runpy
from pathlib import Path

import pytest

import amdgpu_cc
from amdgpu_cc.batch import spawned, workers
from amdgpu_cc.pipeline import DEFAULT


@pytest.mark.parametrize("jobs", [1, 3])
def test_results_come_in_order_and_a_failure_is_a_value(space, jobs):
    sources = [space.kernel(f"k{n}", 1 + n % 7) for n in range(40)]
    sources[5], sources[6], sources[7] = "define nonsense", space.root / "absent.ll", space.write("k.ll", sources[7])
    results = list(amdgpu_cc.compile_many(sources, cpu="gfx1100", jobs=jobs))
    assert [isinstance(result, amdgpu_cc.CompileError) for result in results] == [n in (5, 6) for n in range(40)]
    assert results[5].line == 1
    for source, result in zip(sources[7:], results[7:], strict=True):
        code = amdgpu_cc.compile(source, cpu="gfx1100")
        assert (result.binary, result.kernels, result.assembly) == (code.binary, code.kernels, code.assembly)


def children():
    return set(Path(f"/proc/self/task/{os.getpid()}/children").read_text().split())


@pytest.mark.skipif(not os.path.exists(f"/proc/self/task/{os.getpid()}/children"), reason="needs Linux's /proc")
def test_an_endless_input_is_read_only_a_little_ahead(space):
    read, before = itertools.count(), children()
    results = amdgpu_cc.compile_many((space.kernel() for _ in read), cpu="gfx942", jobs=2)
    assert next(read) == 0
    assert len(list(itertools.islice(results, 50))) == 50
    assert next(read) < 1100
    assert len(children() - before) == 2
    results.close()
    assert children() <= before


def test_workers_can_be_spawned_as_on_macos_and_windows(space, monkeypatch):
    monkeypatch.setattr(workers, "processes", spawned)
    good, bad = amdgpu_cc.compile_many([space.kernel(), "bogus"], cpu="gfx942", jobs=1, timeout=60)
    assert (good.binary, bad.line) == (amdgpu_cc.compile(space.kernel(), cpu="gfx942").binary, 1)


def pipeline(space, body):
    space.write_pipeline(body)
    return runpy.run_path(space.root / "passes.py")["extend"](DEFAULT)


def test_python_passes_run_at_the_same_time(space):
    # Each spins until the other has started, in a process of its own.
    wait = f"d = pathlib.Path({str(space.root)!r}); (d / f'{{os.getpid()}}.pid').touch()\n    "
    wait += "while len(list(d.glob('*.pid'))) < 2: pass"
    results = amdgpu_cc.compile_many([space.kernel()] * 2, "gfx942", jobs=2, timeout=30, pipeline=pipeline(space, wait))
    assert all(result.binary for result in results)
    assert not (space.root / f"{os.getpid()}.pid").exists()


@pytest.mark.parametrize(
    ("fault", "message"), [("time.sleep(60)", "limit of 1 seconds"), ("os._exit(7)", "status 7"), ("1 / 0", "division")]
)
def test_one_bad_input_does_not_take_its_neighbours(space, fault, message):
    sources = [space.kernel("bad" if n == 30 else "good") for n in range(60)]
    faulty = pipeline(space, f"name == 'bad' and {fault}")
    results = list(amdgpu_cc.compile_many(sources, cpu="gfx942", jobs=2, timeout=1, pipeline=faulty))
    assert message in str(results.pop(30))
    assert len({result.binary for result in results}) == 1


def test_bad_arguments_are_refused_at_the_call():
    with pytest.raises(ValueError, match="jobs"):
        amdgpu_cc.compile_many([], jobs=0)
    with pytest.raises(TypeError, match="iterable of sources"):
        amdgpu_cc.compile_many("define void @f()")
    with pytest.raises(amdgpu_cc.CompileError, match="gfx1"):
        amdgpu_cc.compile_many([], cpu="gfx1")
