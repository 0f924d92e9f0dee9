"""Stopping a run that waits for input."""

import os
import struct

import numpy as np
from helpers import read, wait_until


def test_one_signal_ends_a_run_on_an_idle_pipe(serve):
    """The writer has stopped in the middle of a period, and of a frame."""
    os.mkfifo("in.wav")
    pipe = os.open("in.wav", os.O_RDWR)
    shape = struct.pack("<IHHIIHH", 16, 1, 2, 16000, 64000, 4, 16)
    samples = np.arange(2001, dtype="<i2")
    os.write(pipe, b"RIFF\xff\xff\xff\xffWAVEfmt " + shape + b"data\xff\xff\xff\xff")
    os.write(pipe, samples.tobytes())
    source = "source: {driver: file, files: in.wav, period: 300}\n"
    server = serve(source + "sinks: [{sink: file, path: out.wav}]")
    wait_until(lambda: server.status()["frames"] == 900, "input")
    server.stop()
    os.close(pipe)
    assert np.array_equal(32768 * read("out.wav").T.ravel(), samples[:2000])
