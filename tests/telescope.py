"""Small scenes for the tests of a live telescope: numbered packets, and the example config."""

import json
from pathlib import Path

import numpy as np
from helpers import ROOT
from voltages import read_dada, vdif_frame

STEPS, EACH_SECOND = 128, 1000
SOURCE = {"driver": "vdif", "listen": 0, "rate_hz": STEPS * EACH_SECOND, "centre_mhz": 400}
RECORD = [{"sink": "dada", "from": "source", "path": "out.dada"}]


def numbered(n, **keys):
    """A frame whose every sample says its number."""
    payload = bytes([128 + n % 100, 128 + n // 100 % 100]) * 2 * STEPS
    return vdif_frame(payload, 50 + n // EACH_SECOND, n % EACH_SECOND, **keys)


def numbers_in(path):
    """For each frame's place, the number that it holds; −1 if it is empty."""
    frames = read_dada(path)[1].reshape(-1, 2 * STEPS) - (0.5 + 0.5j)
    assert np.all(frames == frames[:, :1])
    return np.where(frames[:, 0] == 0, -1, frames[:, 0].real + 100 * frames[:, 0].imag).astype(int)


RATE, CENTRE = 1e6, 150
SCENE = ["--rate-hz", RATE, "--centre-mhz", CENTRE, "--dm", "20:40", "--width-ms", "1:4"]
SMALL = [
    f"source.rate_hz={RATE}",
    f"source.centre_mhz={CENTRE}",
    "cyclo.cyclic_hz=246800",
    "cyclo.window=4096",
    "channelise.channels=64",
    "detect.integrate=4",
    "dedisperse.dm_high=50",
    "threads=1",
]


def example(*settings, sinks=(), driver="vdif"):
    """The example config at a sixteenth of its bandwidth, with any further sinks."""
    text = (ROOT / "configs/telescope-udp.yaml").read_text()
    text = text.replace("driver: vdif", f"driver: {driver}")
    text += "".join(f"  - {json.dumps(sink)}\n" for sink in sinks)
    files = any(setting.startswith("source.files") for setting in settings)
    Path("c.yaml").write_text(text.replace("listen: 46227", "" if files else "listen: 0"))
    return ["c.yaml", *[word for setting in [*SMALL, *settings] for word in ("--set", setting)]]
