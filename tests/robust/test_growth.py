"""At ten times the usual length of input, memory is flat and CPU time linear."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import WEIR, noise, write
from skies import sigproc_header

pytestmark = pytest.mark.soak


def repeat(path, header, piece, times):
    with open(path, "wb") as file:
        file.write(header)
        for _ in range(times):
            file.write(piece)


def sound(times):
    write("far.wav", np.tile(noise(1, 60 * 16000), times))
    write("mic.wav", np.tile(np.roll(noise(1, 60 * 16000), 99), times))
    write("ir.wav", noise(2, 2, 16000))


def spectra(times):
    piece = np.random.default_rng(1).normal(128, 16, (2**16, 256)).astype(np.uint8)
    repeat("a.fil", sigproc_header(nchans=256, nbits=8, foff=-1), piece.tobytes(), times)


def cubes(times):
    piece = np.random.default_rng(1).standard_normal((20, 8, 16, 256, 2), np.float32)
    repeat("a.cf32", b"", piece.tobytes(), times)


def voltages(times):
    header = b"HDR_SIZE 4096\nFREQ 400\nBW 16\nNBIT 8\nNDIM 2\nNPOL 2\n".ljust(4096, b"\0")
    piece = np.random.default_rng(1).integers(-40, 40, 2**24, np.int8)
    repeat("a.dada", header, piece.tobytes(), times)
    Path("c.yaml").write_text(
        "source: {driver: voltages, files: a.dada}\nsinks: [{sink: filterbank, path: out.fil}]\n"
        "chain: [{block: decode}, {block: channelise}, {block: detect, integrate: 64}]\n"
    )


JOBS = {
    "aec": (sound, "aec --ref far.wav --mic mic.wav -o out.wav"),
    "convolve": (sound, "convolve far.wav --ir ir.wav -o out.wav"),
    "search": (spectra, "search a.fil --dm 0:500 -o out --plots 0"),
    "stap": (cubes, "stap a.cf32 --channels 8 --pulses 16 --samples 256 -o out --pictures off"),
    "voltages": (voltages, "run c.yaml"),
}


def cost(command):
    """CPU seconds, and the peak in MiB. A child of Python itself would inherit its peak."""
    words = [WEIR, *command.split(), "--device", "cpu", "--threads", "1", "--quiet"]
    subprocess.run(["/usr/bin/time", "-o", "cost", "-f", "%U %S %M", *words], check=True)
    user_s, system_s, peak_kib = map(float, Path("cost").read_text().split())
    return user_s + system_s, peak_kib / 1024


@pytest.mark.parametrize("job", JOBS)
def test_soak_ten_times_the_input(job):
    make, command = JOBS[job]
    make(1)
    short_s, short_mib = cost(command)
    make(10)
    long_s, long_mib = cost(command)
    print(f"{job}: {short_s:.2f} s, {short_mib:.1f} MiB; then {long_s:.2f} s, {long_mib:.1f} MiB")
    assert long_mib < 1.1 * short_mib + 4
    assert long_s < 15 * short_s + 0.5
