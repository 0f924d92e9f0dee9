"""keep.py FOLDER: writes each stored format as today's program does, for later ones to read.

`make keep-formats` runs it. A folder that a release has written never changes: when a format gets a
new version, that release adds its own.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from arrays import clutter, gaussian, tone, with_target
from helpers import BUILD, ROOT, noise, weir, write
from skies import search, sky, write_sigproc

SOUND_LEARNERS = {
    "aec": "tail_ms: 4, max_delay_ms: 0",
    "identify": "tail_ms: 2",
    "anc": "paths: paths.txt, taps: 32, listen_s: 0.2, guard: off",
    "equalise": "paths: paths.txt, taps: 64, step: 0.02",
}
IQ_LEARNERS = {"cancel": "ref: 1, taps: 8", "beamform": "taps: 1, update: 64, spatial: 0"}
ARRIVAL = tone(0.3, 2)
PROJECTS = ("canceller", "pipeline")
PULSE = (200, 30, 2, 25)
TARGETS = (20, 21)
MHZ = 1500 - 16.0 * np.arange(16)


def printed(path):
    """With every default spelt out, and paths from the config's folder."""
    text = weir("check", path, "--print-config").stdout.decode()
    return text.replace(f"{Path(path).resolve().parent}/", "")


def learn(block):
    """Leaves BLOCK.yaml and BLOCK.state and, of sound, the filters in BLOCK.wav."""
    if block in SOUND_LEARNERS:
        far = noise(1, 8000)
        write("sound.wav", [np.convolve(far, noise(2, 20))[: len(far)], far])
        Path("paths.txt").write_text("0\n0\n0.5\n0.25\n")
        source, keys = "file, files: sound.wav", f"ref: 1, {SOUND_LEARNERS[block]}"
        sink = f"product, path: {block}.wav"
    else:
        interferer, *own = gaussian(np.random.default_rng(1), 3, 4096)
        np.save("iq.npy", (np.outer(ARRIVAL, 100 * interferer) + own).astype(np.complex64))
        source, keys, sink = "iq, files: iq.npy", IQ_LEARNERS[block], "array, path: out.npy"
    Path("c.yaml").write_text(
        f"device: cpu\nstate: {block}.state\nsource: {{driver: {source}, period: 64}}\n"
        f"chain: [{{block: {block}, {keys}}}]\nsinks: [{{sink: {sink}}}]\n"
    )
    Path(f"{block}.yaml").write_text(printed("c.yaml"))
    weir("run", f"{block}.yaml")


def examples():
    """But for those that need another's plugin."""
    paths = sorted((ROOT / "configs").glob("*.yaml"))
    return [printed(path) for path in paths if "block: lv2" not in path.read_text()]


def stop_a_search(pulses):
    """Returns the record of a search that failed on its second file."""
    write_sigproc("a.fil", sky(1, 600, pulses, MHZ), nchans=16, foff=-16)
    search("cpu", "a.fil", "missing.fil", dm="0:50", plots=1, code=2)
    (record,) = Path("out/resume").glob("*.1-of-1")
    return record


def run_batches(code=0):
    flags = ("--device", "cpu", "--threads", 1, "--pictures", "off", "--batch-cpis", 1, "--json")
    return weir("stap", "cubes.npy", "-o", "out", *flags, code=code)


def stop_batches(level_db):
    """Returns the second record of batches whose joining met a full disk."""
    cubes = [with_target(clutter(cell), cell, 0.125, -0.25, level_db) for cell in TARGETS]
    np.save("cubes.npy", np.array(cubes, np.complex64))
    Path("out").mkdir(exist_ok=True)
    Path("out/statistic.npy").symlink_to("/dev/full")
    run_batches(code=1)
    Path("out/statistic.npy").unlink()
    (record,) = Path("out/resume").glob("*.2-of-2")
    return record


def host(program, test):
    """Runs a C test of the plugins in the current folder."""
    variables = {"LV2_PATH": str(BUILD / "lv2"), "WEIR_BUILD": str(BUILD)}
    command = [BUILD / "tests" / program, test]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert result.returncode == 0 and "[       OK ]" in result.stdout, result.stdout + result.stderr


def keep(folder):
    """Works in the current folder, which must be empty."""
    folder.mkdir(parents=True)
    for block in SOUND_LEARNERS | IQ_LEARNERS:
        learn(block)
        for path in Path().glob(f"{block}.*"):
            shutil.copy(path, folder)
    shutil.copy("paths.txt", folder)
    (folder / "examples.yaml").write_text("---\n".join(examples()))
    shutil.copy(stop_a_search([PULSE]), folder / "search.record")
    shutil.copy(stop_batches(15), folder / "stap.record")
    for name in PROJECTS:
        host("test_plugin_projects", f"a_{name}_moves_with_its_project")
        shutil.copytree("moved é", folder / name, ignore=shutil.ignore_patterns("manifest.ttl"))
        shutil.rmtree("moved é")
        shutil.rmtree("gone")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    if target.exists():
        sys.exit(f"{target} is there already; if its release is not out yet, delete it first")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        keep(target)
