"""Collects IR files with check lines. Each ``RUN`` line is a test:

    ; RUN: amdgpu-cc opt -mcpu=gfx942 -passes=sroa %s | filecheck %s --check-prefixes=CHECK,WAVE64

The check lines see standard error, then standard output. After ``RUN: not``, the command must fail.
"""

import re
import shlex

import pytest

pytest.register_assert_rewrite("support")

RUN_LINE = re.compile(r"; RUN: (not )?amdgpu-cc (.*?) \| filecheck %s(?: --check-prefix(?:es)?=(\S+))?")


def pytest_collect_file(parent, file_path):
    if file_path.suffix == ".ll":
        return CheckedFile.from_parent(parent, path=file_path)
    return None


class CheckedFile(pytest.File):
    def collect(self):
        for number, line in enumerate(self.path.read_text("utf-8").splitlines(), start=1):
            if line.startswith("; RUN:"):
                yield CheckedRun.from_parent(self, name=f"line{number}", line=line)


class CheckedRun(pytest.Item):
    def __init__(self, *, line, **rest):
        super().__init__(**rest)
        self.line = line

    def runtest(self):
        from support import check_lines, command

        parts = RUN_LINE.fullmatch(self.line)
        assert parts, f"this is not of the form {RUN_LINE.pattern}"
        must_fail, words, prefixes = parts.groups()
        ran = command(*(self.path if word == "%s" else word for word in shlex.split(words)))
        assert ran.status == bool(must_fail), ran.errors
        check_lines(ran.errors + ran.text, self.path.read_text("utf-8"), prefixes or "CHECK")

    def repr_failure(self, excinfo):
        is_plain = isinstance(excinfo.value, AssertionError)
        return f"{self.line}\n{excinfo.value}" if is_plain else super().repr_failure(excinfo)

    def reportinfo(self):
        return self.path, None, self.nodeid
