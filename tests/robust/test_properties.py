"""Seeded random cases through the program: what is written reads back, and damage never crashes."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from arrays import gaussian, through
from helpers import WEIR, noise, read, weir, write
from scipy.io import savemat
from skies import levels, read_sigproc, sky, write_psrfits, write_sigproc
from sound import config

pytestmark = pytest.mark.long
SEEDS = range(6)


def copy(source, *sinks, chain=()):
    return weir("run", config(source, list(chain), sinks, device="cpu", threads=1))


@pytest.mark.parametrize("seed", SEEDS)
def test_sound_of_any_shape_comes_back(seed):
    rng = np.random.default_rng(seed)
    ending = ["wav", "flac", "aiff", "w64", "caf", "wav"][seed]
    sound = rng.integers(-32768, 32768, (rng.integers(1, 9), rng.integers(1, 3000))) / 32768
    write("in.wav", sound, int(rng.integers(1000, 65000)))
    encoding = str(rng.choice(["auto", "int16", "int24"]))
    source = {"driver": "file", "files": "in.wav", "period": int(rng.integers(1, 500))}
    copy(source, {"sink": "file", "path": f"a.{ending}", "encoding": encoding})
    copy({"driver": "file", "files": f"a.{ending}"}, {"sink": "file", "path": "out.wav"})
    assert np.array_equal(np.atleast_2d(read("out.wav")), sound)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_cube_comes_back_from_any_order_of_axes(seed):
    rng = np.random.default_rng(seed)
    cubes = gaussian(rng, *rng.integers(1, 7, 4)).astype(np.complex64)
    order = rng.permutation(4)
    np.save("a.npy", np.asarray(cubes.transpose(order), order=rng.choice(["C", "F"])))
    axes = ",".join(np.array(["cpi", "channel", "pulse", "range"])[order])
    assert np.array_equal(through(f"cube, files: a.npy, axes: '{axes}'"), cubes)
    Path("through.npy").rename("b.npy")
    assert np.array_equal(through("cube, files: b.npy"), cubes)


@pytest.mark.parametrize("seed", SEEDS)
def test_spectra_of_any_shape_come_back(seed):
    rng = np.random.default_rng(seed)
    spectra = rng.standard_normal((rng.integers(1, 900), rng.integers(2, 300)), np.float32)
    keys = {"fch1": rng.uniform(400, 9000), "foff": -rng.uniform(0.01, 1)}
    keys |= {"tsamp": 10 ** rng.uniform(-5, -1), "tstart": rng.uniform(4e4, 7e4)}
    write_sigproc("0.fil", spectra, nchans=spectra.shape[1], **keys)
    for turn in (0, 1):
        sink = {"sink": "filterbank", "path": f"{turn + 1}.fil"}
        copy({"driver": "spectra", "files": f"{turn}.fil"}, sink, chain=[{"block": "unpack"}])
    header, found = read_sigproc("2.fil")
    assert np.array_equal(found, spectra)
    assert {key: header[key] for key in keys} == pytest.approx(keys, rel=1e-9)


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_any_text_comes_back_from_a_printed_config(seed):
    letters = list(" \t\n\r\"'\\#:-[]{},&*!|>%@`é\x01\x7f\x85\x9f\u2028\ufeff\uffff😀")
    names = ["".join(np.random.default_rng([seed, i]).choice(letters, 9)) for i in range(50)]
    listed = json.dumps(names).replace("\\ud83d\\ude00", "😀")
    Path("a.yaml").write_text(f"source: {{driver: jack, inputs: {listed}}}")
    printed = weir("check", "a.yaml", "--print-config").stdout
    assert weir("check", "-", "--print-config", input=printed).stdout == printed
    spelt = printed.decode().split("inputs: ")[1].split("\n")[0].replace("\\x", "\\u00")
    assert json.loads(spelt) == names


def foreign_file(name):
    """Formats that libraries parse for us, so that the fuzzer leaves them out."""
    if name.endswith(".fits"):
        write_psrfits(name, levels(sky(steps=40, pulses=()), 8)[:, None], steps=10)
    elif name.endswith(".mat"):
        savemat(name, {"cube": gaussian(np.random.default_rng(1), 20, 2, 4)})
    else:
        write("in.wav", noise(1, 2, 500))
        copy({"driver": "file", "files": "in.wav"}, {"sink": "file", "path": name})
    return Path(name).read_bytes()


@pytest.mark.parametrize("name", ["a.fits", "a.mat", "a.wav", "a.flac", "a.aiff"])
def test_a_damaged_file_is_read_or_refused_by_name(name):
    whole = foreign_file(name)
    rng = np.random.default_rng(1)
    start, end = (2880, 5200) if name == "a.fits" else (116, 200) if name == "a.mat" else (4, 100)
    places = [at for at in range(start, end) if whole[at] != ord(" ")]
    codes = set()
    for turn in range(10):
        content = bytearray(whole[: rng.integers(len(whole))] if turn < 2 else whole)
        for at in rng.choice(places, 2 * (turn >= 2)):
            content[at] = rng.choice([0, 0x7F, 0xFF, ord("9"), content[at] ^ 1])
        Path(name).write_bytes(content)
        result = subprocess.run([WEIR, "info", name], capture_output=True)
        assert result.returncode == 0 or (result.returncode == 2 and name.encode() in result.stderr)
        codes.add(result.returncode)
    assert 2 in codes
