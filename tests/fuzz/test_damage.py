"""The fuzz targets without the fuzzer: their seeds, and damaged copies that never change.

A target aborts on a crash, a leaked file, a refusal that does not name the file, or a round trip
that gives something else. It leaves what it was given in `last-input`.
"""

import subprocess
from pathlib import Path

import pytest
import seeds
from helpers import BUILD

SLOW = {"config": 125, "control": 140, "sigproc": 300, "record": 180}


@pytest.fixture(scope="session")
def fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("fuzz"))
        seeds.fixtures()
        return Path.cwd()


@pytest.mark.parametrize("target", seeds.TARGETS)
def test_damage_is_refused_or_harmless(target, fixtures, monkeypatch):
    monkeypatch.chdir(fixtures)
    paths = seeds.sow(target)
    count = SLOW.get(target, 600)
    command = [BUILD / "tests/damage", target, str(count), *paths]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr
    whole, damaged = map(int, result.stdout.split())
    # A few of the examples need other files, and one request is for a path that is not allowed.
    assert whole >= len(paths) * {"config": 0.75, "control": 0.9}.get(target, 1)
    assert 0 < damaged < 0.8 * count
