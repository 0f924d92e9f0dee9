"""What the tests of voltages share: files and packets made with numpy, and a paced sender."""

import csv
import json
import re
import socket
import struct
import time
from pathlib import Path

import numpy as np
from helpers import WEIR, wait_for_log, weir
from scipy import fft

DISPERSION = 1 / 2.41e-4
START = "2024-05-01T12:00:00Z"
START_MJD = 60431.5


def gaussian(seed, *shape):
    """Complex, of unit power."""
    parts = np.random.default_rng(seed).standard_normal((*shape, 2), np.float32) * 0.5**0.5
    return parts.view(np.complex64)[..., 0]


def write_dada(path, samples, rate=1e6, centre=400, **keys):
    """Samples are [time, channel, polarisation]: complex or real floats, or integers with a last
    axis for the two parts."""
    whole = samples.dtype.kind == "i"
    parts = 2 if samples.ndim == 4 or samples.dtype.kind == "c" else 1
    if not whole:
        samples = samples.astype(np.complex64 if parts == 2 else np.float32)
    header = {
        "HDR_SIZE": 4096,
        "UTC_START": "2024-05-01-12:00:00",
        "FREQ": centre,
        "BW": rate * samples.shape[1] * parts / 2e6,
        "TSAMP": 1e6 / abs(rate),
        "NBIT": 8 * samples.itemsize if whole else 32,
        "NDIM": parts,
        "NCHAN": samples.shape[1],
        "NPOL": samples.shape[2],
        "ORDER": "TFP",
    } | keys
    text = "".join(f"{key} {value}\n" for key, value in header.items() if value is not None)
    Path(path).write_bytes(text.encode().ljust(header["HDR_SIZE"], b"\0") + samples.tobytes())


def read_dada(path):
    """The header's text values, and samples as [time, channel, polarisation]."""
    raw = Path(path).read_bytes()
    lines = [line.split("#")[0].split() for line in raw[:4096].strip(b"\0").decode().splitlines()]
    header = {words[0]: words[1] for words in lines if len(words) > 1}
    kind = {"8": np.int8, "16": np.int16, "32": np.float32}[header["NBIT"]]
    values = np.frombuffer(raw, kind, offset=4096).astype(np.float32)
    values += float(header.get("SAMPLE_OFFSET", 0))
    values = values.view(np.complex64) if header["NDIM"] == "2" else values
    return header, values.reshape(-1, int(header["NCHAN"]), int(header["NPOL"]))


def read_spectra(path):
    """A filterbank's description, and its bytes."""
    raw = Path(path).read_bytes()
    return weir("info", path, "--json").json, raw[raw.index(b"HEADER_END") + 10 :]


def rows(path):
    with open(path, newline="") as stream:
        return list(csv.DictReader(stream))


def config(source, chain, sinks):
    """Writes c.yaml. A block is its name, or a dictionary."""
    blocks = [{"block": block} if isinstance(block, str) else block for block in chain]
    text = {"device": "cpu", "threads": 1, "source": source, "chain": blocks, "sinks": sinks}
    Path("c.yaml").write_text(json.dumps(text))
    return "c.yaml"


def run(source, chain, sinks=(), *flags, device="cpu", **options):
    """`source` is a file of voltages, or the source's keys."""
    keys = source if isinstance(source, dict) else {"files": [str(source)]}
    path = config({"driver": "voltages"} | keys, chain, list(sinks))
    return weir("run", path, "--json", "--device", device, *flags, **options)


def voltages_after(source, *chain, **options):
    """Decodes, runs further blocks, and returns the header, the samples and the run."""
    result = run(source, ["decode", *chain], [{"sink": "dada", "path": "out.dada"}], **options)
    header, samples = read_dada("out.dada")
    Path("out.dada").unlink()
    return header, samples, result


def disperse(samples, dm, rate, centre):
    """Along the first axis, circularly, leaving the centre's time as it is."""
    f = np.fft.fftfreq(len(samples), 1e6 / rate)
    chirp = np.exp(2j * np.pi * 1e6 * DISPERSION * dm * f**2 / (centre**2 * (centre + f)))
    return fft.ifft(fft.fft(samples.T) * chirp.astype(samples.dtype)).T


def vdif_frame(payload, second, number, thread=0, channels=2, bits=8, is_complex=True, flags=0):
    """`second` counts from 2024. `flags` is 2 for invalid, and 1 for a legacy header."""
    size = (16 if flags & 1 else 32) + len(payload)
    words = (
        flags << 30 | second,
        48 << 24 | number,
        (channels.bit_length() - 1) << 24 | size // 8,
        is_complex << 31 | (bits - 1) << 26 | thread << 16,
    )
    return struct.pack("<4I", *words).ljust(size - len(payload), b"\0") + bytes(payload)


def split_frames(path):
    raw = Path(path).read_bytes()
    size = 8 * (struct.unpack_from("<I", raw, 8)[0] & 0xFFFFFF)
    return [raw[at : at + size] for at in range(0, len(raw), size)]


def listening(background, path, *flags):
    """Starts a config that listens on a port of the kernel's choice; returns it and the port."""
    process = background(WEIR, "run", path, "--json", *flags, log="run.log")
    wait_for_log("run.log", "listening on")
    return process, int(re.search(r"listening on 127.0.0.1:(\d+)", Path("run.log").read_text())[1])


def finish(process):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 0, Path("run.log").read_text()
    return json.loads(output)


def is_queue_empty(port):
    sockets = [line.split() for line in Path("/proc/net/udp").read_text().splitlines()]
    return all(int(s[4][-8:], 16) == 0 for s in sockets if s[1] == f"0100007F:{port:04X}")


def send(port, packets):
    """Waits for the receiver to take each few packets, so that the kernel never drops one."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        for index, packet in enumerate(packets):
            sender.sendto(packet, ("127.0.0.1", port))
            deadline = time.monotonic() + 60
            while (index % 8 == 7 or index + 1 == len(packets)) and not is_queue_empty(port):
                assert time.monotonic() < deadline, "the receiver has stopped taking packets"
                time.sleep(0.0002)


def match(truth, found, slack_s):
    """For each planted pulse the candidate at its time and DM, or None; and those left over.
    Time and DM may each be out by the pulse's width, and `slack_s`, anywhere in the band."""
    pairs, left = [], list(found)
    for pulse in truth:
        reach = float(pulse["width_s"]) + slack_s
        near = [
            row
            for row in left
            if abs(float(row["time_s"]) - float(pulse["time_s"])) <= reach
            and abs(float(row["dm"]) - float(pulse["dm"])) * pulse["sweep_per_dm"] <= reach
        ]
        pairs.append((pulse, near[0] if near else None))
        left = [row for row in left if row is not pairs[-1][1]]
    return pairs, left


def read_truth(path, rate, centre):
    sweep = DISPERSION * ((centre - rate / 2e6) ** -2 - (centre + rate / 2e6) ** -2)
    return [row | {"sweep_per_dm": sweep} for row in rows(path)]


def snr_in_dump(path, pulse, start_mjd):
    """Dedisperses a dump with numpy, and measures the boxcar where the truth says that the pulse
    is. Only the dump's own time is trusted, and it is 0 unless the whole sweep is inside."""
    header, samples = read_dada(path)
    rate, centre = 1e6 * float(header["BW"]), float(header["FREQ"])
    dm, width_s = float(pulse["dm"]), float(pulse["width_s"])
    top_s = float(pulse["time_s"]) - (float(header["MJD_START"]) - start_mjd) * 86400
    if top_s < 0 or top_s + width_s + dm * pulse["sweep_per_dm"] > len(samples) / rate:
        return 0
    cells = samples[: len(samples) // 64 * 64].reshape(-1, 64 * samples.shape[2])
    noise = np.median(np.mean(np.abs(cells[::7]) ** 2, axis=1))
    lost = np.all(cells == cells[:, :1], axis=1)
    cells[lost] = np.sqrt(noise) * gaussian(0, lost.sum(), cells.shape[1])
    padded = np.zeros((fft.next_fast_len(len(samples)), samples.shape[2]), np.complex64)
    padded[: len(samples)] = samples[:, 0]
    first = round((top_s + DISPERSION * dm * (centre**-2 - (centre + rate / 2e6) ** -2)) * rate)
    width = round(width_s * rate)
    near = disperse(padded, -dm, rate, centre)[first - 3 * width : first + 4 * width]
    sums = np.sum(np.abs(near.reshape(7, -1).astype(complex)) ** 2, axis=1)
    # Interference that crosses the sweep raises the neighbours too.
    level = np.mean(sums[[0, 1, 5, 6]])
    return (sums[3] - level) / level * np.sqrt(samples.shape[2] * width)


def dump_of(row, folder="dumps"):
    """The dump whose name has the candidate's MJD."""
    paths = list(Path(folder).glob("*.dada"))
    apart = [abs(float(path.name[4:].split(".beam")[0]) - float(row["mjd"])) for path in paths]
    assert min(apart) * 86400 < 0.002
    return paths[int(np.argmin(apart))]
