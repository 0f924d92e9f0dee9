"""What the program says to someone who has not read the manual."""

import re
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, weir


@pytest.mark.parametrize("command", ["aec", "sim room"])
def test_help_takes_a_command(command):
    text = weir("help", *command.split()).stdout
    assert text == weir(*command.split(), "--help").stdout != weir("help").stdout


def test_a_default_has_its_unit():
    assert re.search(
        r"--max-width-ms N\n.*Default: 33 ms\.", weir("help", "search").stdout.decode()
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("devices --device gpu", "for a GPU, write cuda"),
        ("stap cube.npy -o out --fmcw", "--fmcw takes a value: on|off"),
        ("devices --json=1", "--json takes no value\n"),
        ("ctl", "see `weir ctl --help`"),
        ("ctl move cpu -30", "move has too many operands"),
    ],
)
def test_a_slip_is_told_the_way_out(words, message):
    assert message in weir(*words.split(), code=2).log


def test_a_no_break_space_is_found():
    Path("c.yaml").write_bytes("# a\xa0note\nversion:\xa01\ndevice: cpu\n".encode())
    assert "line 2 has a no-break space" in weir("check", "c.yaml", code=2).log


def test_a_cube_is_described_in_its_own_terms():
    weir("sim", "clutter", "-o", ".")
    log = weir("stap", "cube.npy", "-o", "out", "--pictures", "off").log
    assert "dimension 24," in log and "1 frame in" in log
    shutil.copy(ROOT / "configs/cube-stap.yaml", ".")
    assert "0.008 s of input" in weir("run", "cube-stap.yaml").log  # 16 pulses at 2 kHz
    first = weir("check", "cube-stap.yaml").stdout.decode().splitlines()[0]
    assert first == "cube         array at 125 Hz, 1 frame a period"


def test_info_on_a_recording_that_names_no_source():
    header = "HDR_SIZE 4096\nNBIT 8\nNDIM 2\nNPOL 1\nFREQ 400\nBW 1\nTSAMP 1\nMJD_START 60000\n"
    Path("x.dada").write_bytes(header.encode().ljust(8192, b"\0"))
    assert "\nno source named, beam 0" in weir("info", "x.dada").stdout.decode()
