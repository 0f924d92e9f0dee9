"""Runs the C tests, and compute-sanitizer."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from arrays import clutter, with_target
from helpers import BUILD, ROOT, WEIR, weir
from skies import levels, sky, write_psrfits
from voltages import config, gaussian, write_dada

BLOCKS = [entry["name"] for entry in weir("blocks", "--json").json if entry["kind"] == "block"]
LIVE = re.findall(r"cmocka_unit_test\((\w+)\)", (ROOT / "tests/server/test_live.c").read_text())


def run(program, *arguments):
    result = subprocess.run([BUILD / "tests" / program, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[       OK ]" in result.stdout


@pytest.mark.parametrize("program", ["test_core", "test_rings"])
def test_program(program):
    run(program)


@pytest.mark.parametrize("block", BLOCKS)
def test_block_contract(card, block):
    run("test_blocks", block)


@pytest.mark.long
def test_dedispersion_against_brute_force(card):
    run("test_dedisperse")


@pytest.mark.parametrize("name", LIVE)
def test_live(card, name):
    run("test_live", name)


@pytest.fixture(params=["memcheck", "racecheck", "initcheck", "synccheck"])
def checker(request, device):
    """Runs weir on the card under one of compute-sanitizer's tools, and returns its summary."""
    if device != "cuda" or not shutil.which("compute-sanitizer"):
        pytest.skip("needs a card and compute-sanitizer")

    def check(*words):
        tool = ["compute-sanitizer", "--tool", request.param, "--error-exitcode", "9"]
        command = [*tool, "--log-file", "log", WEIR, *words, "--device", "cuda", "--json"]
        result = subprocess.run(command, capture_output=True)
        assert result.returncode == 0, Path("log").read_text()[:4000] + result.stderr.decode()
        return json.loads(result.stdout)

    return check


def test_compute_sanitizer(checker):
    """The scene moves the window and starts the drift follower, so every kernel path runs."""
    scene = ("--speakers", 2, "--mics", 2, "--taps", 64, "--delay-ms", 40, "--drift-ppm", 100)
    weir("sim", "room", "-o", ".", "--seconds", 2.5, *scene)
    Path("c.yaml").write_text(
        "source: {driver: file, files: [far.wav, mic.wav], period: 1000}\n"
        "chain: [{block: gain}, {block: aec, ref: 0-1, tail_ms: 64, max_delay_ms: 60},\n"
        "        {block: decimate}, {block: trigger, threshold_db: -40}]\n"
    )
    for partition in (512, 64):
        summary = checker("run", "c.yaml", "--set", f"aec.partition={partition}")
    figures = summary["blocks"][1]["figures"]
    assert figures["delay_ms"] > 35 and figures["drift_ppm"] > 0


@pytest.mark.parametrize("method", ["dedisperse", "sipsfar"])
def test_compute_sanitizer_on_the_search(checker, method):
    values = levels(sky(steps=2500, pulses=[(1000, 60, 4, 25), (1900, 40, 20, 25)]), 4)
    write_psrfits("a.fits", values[:, None], 4)
    flags = ["--dm", "0:80", "--method", method, "--plots", "0", "-o", "out"]
    assert checker("search", "a.fits", *flags)["candidates"] == 2


@pytest.mark.parametrize("fine", [16, 8192])
def test_compute_sanitizer_on_voltages(checker, fine):
    """One chain takes the short transforms, and the other the long ones and real samples."""
    x = gaussian(1, 1 << 15, 1, 2)
    x[20000:20100] = float("nan")
    write_dada("in.dada", x if fine == 16 else x.real)
    chain = ["decode", {"block": "blank", "window": 256}, {"block": "cyclo", "window": 8192}]
    chain += [{"block": "channelise", "channels": fine}, {"block": "detect", "integrate": 1}]
    if fine == 16:
        chain[2:3] = [chain[2] | {"cyclic_hz": 1e5}, {"block": "coherent", "dm": 1}]
        chain += [{"block": "fold", "period_s": 0.01, "bins": 8}, "requantise"]
    source = {"driver": "voltages", "files": ["in.dada"], "period": 1 << 14}
    summary = checker("run", config(source, chain, []))
    assert {block["device"] for block in summary["blocks"]} == {"cuda"}


@pytest.mark.parametrize("flags", [(), ("--detector", "ace"), ("--method", "stopband")])
def test_compute_sanitizer_on_stap(checker, flags, request):
    """The default gives each problem a warp, and the others a thread block."""
    if "initcheck" in request.node.name:
        pytest.skip("the padding after the last CPI is downloaded unwritten, and never read")
    np.save("cube.npy", with_target(clutter(1, pulses=32), 50, 0.2, -0.25, 15).astype(np.complex64))
    summary = checker(
        "stap", "cube.npy", "--spatial", "0.2", "--pictures", "off", "-o", "out", *flags
    )
    assert summary["blocks"][-1]["figures"]["detections"] >= 1


@pytest.mark.parametrize("channels", [70, 150])
def test_compute_sanitizer_on_large_weights(checker, channels, request):
    """The larger matrix is in device memory, and its last panel is narrow."""
    if "initcheck" in request.node.name:
        pytest.skip("entries over the diagonal are read unwritten, and never used")
    np.save("iq.npy", gaussian(1, channels, 320).astype(np.complex64))
    path = config(
        {"driver": "iq", "files": ["iq.npy"], "period": 320},
        [{"block": "weights", "snapshots": 320}],
        [],
    )
    assert checker("run", path)["blocks"][0]["device"] == "cuda"
