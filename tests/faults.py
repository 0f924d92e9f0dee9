"""Drives support/faults.c, which makes memory or the disk run out."""

from pathlib import Path

from helpers import BUILD


def fault(kind, moment):
    """The variables for a run that fails at this moment, or at none if it is 0."""
    return {"LD_PRELOAD": str(BUILD / "tests/libfaults.so"), "WEIR_FAULT": f"{kind}:{moment}"}


def read_chances():
    """Each moment's way and object, from a run with WEIR_FAULT_LOG=chances."""
    return [line.split() for line in Path("chances").read_text().splitlines()]


def first_of_each_way(chances):
    return sorted({chances[at - 1][0]: at for at in range(len(chances), 0, -1)}.values())
