"""Whatever the quick parser takes, it reads as argparse does."""

import random

import pytest

from amdgpu_cc import cli
from amdgpu_cc.cli import compile, opt
from amdgpu_cc.cli.quick_parser import QuickParser

USUAL = "k.ll|-|-o out|-o -|-mcpu=gfx90a:xnack+|--cpu x|-mattr=+a,-b|-O2|-O 1|--option=a=b|--verify|-I d|-mtriple=t"
ODD = "-o|-o=|-O7|-Ox|-O=|-O02|-g=1|-S|-g|-D3|-Dx=1|-mattr -xnack|-filetype=x|-filetype obj|--|-mc=x|-passes=a,b|-1"


@pytest.mark.parametrize("command", [compile, opt])
def test_it_agrees_with_argparse(command):
    choices, full, taken = random.Random(0), cli._parser("name", command), 0
    command.add_arguments(quick := QuickParser())
    for usual in USUAL.split("|"):
        assert quick.parse(usual.split()), usual
    for _ in range(2000):
        words = " ".join(choices.choices(f"{USUAL}|{USUAL}|{ODD}".split("|"), k=choices.randrange(5))).split()
        if parsed := quick.parse(words):
            assert vars(parsed) == vars(full.parse_args(words)), words
            taken += 1
    assert 500 < taken < 1900
