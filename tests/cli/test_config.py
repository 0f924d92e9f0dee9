"""Configs and command lines as people write them."""

import json
import os
import resource
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, noise, read, weir, write

CLEAN = """\
device: cpu
source:
  driver: file
  files: [in.wav]
chain:
  - block: aec
    tail_ms: 12.5
    suppress: off
sinks:
  - sink: file
    path: out.wav
"""


@pytest.fixture(autouse=True)
def sound(scratch_folder):
    write("in.wav", noise(1, 2, 2000))


def printed(content):
    Path("c.yaml").write_bytes(content)
    return weir("run", "c.yaml", "--print-config").stdout.decode().lower()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("  ", "\t").encode(),
        CLEAN.replace("    ", "\t  ").replace("  -", "\t-").encode(),
        CLEAN.replace("  ", "\t").replace("- ", "-\t").encode("utf-8-sig"),
        CLEAN.replace(": ", ":\t").encode(),
        CLEAN.upper().encode(),
        b"---\n# a comment\n" + CLEAN.encode() + b"...\n",
        CLEAN.replace("device: cpu", "device: &here 'cpu'").encode(),
    ],
    ids=range(10),
)
def test_ordinary_forms_mean_the_same(content):
    assert printed(content) == printed(CLEAN.encode())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tail_ms", "tial_ms", 'c.yaml:7:5: unknown key "tial_ms"; the nearest is "tail_ms"'),
        ("chain", "chains", 'c.yaml:5:1: unknown key "chains"; the nearest is "chain"'),
        (
            "suppress: off",
            "TAIL_MS: 3",
            'c.yaml:8:5: "tail_ms" is repeated; it is already on line 7',
        ),
        ("12.5", "48k", 'c.yaml:7:14: tail_ms: "48k" is not a number'),
        ("12.5", "12,5", "write decimals with a point"),
        ("12.5", ".nan", "is not a number"),
        ("12.5", "1e9", "outside the range 1 to 10000 ms"),
        ("12.5", "[1, 2]", "takes one value"),
        ("off", "of", 'c.yaml:8:15: suppress: unknown value "of"'),
        ("aec", "aex", 'c.yaml:6:12: unknown block "aex"; the nearest is "aec"'),
        ("block: aec", "blok: aec", 'c.yaml:6:5: this needs the key "block"'),
        ("suppress: off", "mic: 5", "c.yaml:6:5: aec: mic: there is no channel 5"),
        ("suppress: off", "mic: 0", "channel 0 is named twice"),
        ("suppress: off", "mic: 3-1", "not a channel or a rising range"),
        ("suppress: off", "ref: 0-1", "at least one reference channel and one microphone"),
        ("suppress: off", "partition: 48", "48 is not a power of two"),
        ("device: cpu", "device: gpu", 'c.yaml:1:9: device: unknown device "gpu"'),
        ("device: cpu", "version: 2", "c.yaml:1:10: version: 2 is outside the range 1 to 1"),
        ("[in.wav]", "[in.wav", "c.yaml:5:6:"),
        ("[in.wav]", "gone.wav", "gone.wav: No such file"),
        ("path: out.wav", "from: aec", "c.yaml:10:5: file: path is missing"),
        ("out.wav", "out.wav\n    from: eac", 'from: unknown block "eac"'),
        ("out.wav", "./in.wav", "is an input, and will not be overwritten"),
        ("out.wav", "c.yaml", "is an input, and will not be overwritten"),
        ("out.wav", "a.wav\n  - {sink: file, path: ./a.wav}", "is already written by file"),
        ("12.5", "[" * 500_000, "nested at most 32 deep"),
        ("12.5", "[&a 1" + ", *a" * 2000 + "]", "at most 1000 anchors and aliases"),
        ("12.5", "1 #" + "x" * 2**20, "at most 1 MiB"),
        ("12.5", '"a\\nb\\e[2J"', r'"a\x0ab\x1b[2J" is not a number'),
    ],
    ids=lambda text: text[:24],
)
def test_mistakes_are_named_and_placed(old, new, message):
    Path("c.yaml").write_text(CLEAN.replace(old, new))
    for command in ("check", "run"):
        assert message in weir(command, "c.yaml", code=2).log
    assert sorted(os.listdir()) == ["c.yaml", "in.wav"]


def test_paths_start_from_the_config_in_any_locale():
    Path("une pièce").mkdir()
    write("une pièce/entrée 1.wav", noise(1, 2, 2000))
    Path("une pièce/c.yaml").write_text(CLEAN.replace("in.wav", "entrée 1.wav"))
    weir("run", "une pièce/c.yaml", env={**os.environ, "LC_ALL": "de_DE.UTF-8"})
    assert len(read("une pièce/out.wav")) == 2000


def test_a_shorthand_prints_the_pipeline_that_it_runs():
    write('far "1".wav', noise(2, 2, 2000))
    words = ("aec", "--ref", 'far "1".wav', "--mic", "in.wav", "-o", "out.wav", "--tail-ms=20")
    weir(*words)
    direct = read("out.wav")
    Path("elsewhere").mkdir()
    Path("elsewhere/c.yaml").write_bytes(weir(*words, "--print-config").stdout)
    weir("run", "elsewhere/c.yaml", "--set", "file.path=again.wav")
    assert np.array_equal(read("again.wav"), direct)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("aex", 'the nearest is "aec"'),
        ("aec --ref in.wav -o out.wav", "--mic is missing"),
        ("aec --tial-ms 3", 'the nearest is "--tail-ms"'),
        ("aec --tail-ms", "--tail-ms takes a value"),
        ("run", "usage: weir run CONFIG"),
        ("run c.yaml --set aec.tail=3", 'the nearest is "tail_ms"'),
        ("run c.yaml --set eac.tail_ms=3", 'unknown name "eac"'),
        ("run c.yaml --set aec.block=gain", "cannot be changed"),
        ("run c.yaml --threads many", "not a whole number"),
        ("run c.yaml --json --set file.path=-", "cannot both go to standard output"),
        ("run c.yaml --set file.path=a.f32", "sound is not written as .f32"),
        ("run c.yaml --set file.path=a.mp3", "lossy formats are not written"),
        ("aec --ref in.wav --mic in.wav -o o.wav --plot no/p.png", "cannot write no/p.png"),
        ("info c.yaml", "c.yaml: cannot be read as sound"),
    ],
)
def test_bad_usage(words, message):
    Path("c.yaml").write_text(CLEAN)
    assert message in weir(*words.split(), code=2).log


def test_too_much_is_refused_before_it_is_allocated():
    write("in.wav", np.zeros((1024, 4)), 48000)
    Path("c.yaml").write_text(CLEAN)
    huge = ("--set", "aec.ref=0-511", "--set", "aec.tail_ms=10000")
    assert "MiB of memory" in weir("run", "c.yaml", *huge, code=2).log
    log = weir("run", "c.yaml", "--set", "source.files=in.wav,in.wav", code=2).log
    assert "2048 audio channels; the limit is 1 to 1024" in log


@pytest.mark.skipif("SANITIZE" in os.environ, reason="sanitizers need a vast address space")
def test_a_memory_cap_is_respected():
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    write("in.wav", np.zeros((64, 4)), 48000)
    Path("c.yaml").write_text(CLEAN)
    flags = ("--set", "aec.ref=0-31", "--set", "aec.tail_ms=2000")
    assert "for the 1024 MiB here" in weir("run", "c.yaml", *flags, code=2, preexec_fn=cap).log


def test_check_reports_latency_with_all_buffering():
    config = {"source": {"driver": "portaudio", "period": 48}, "chain": [{"block": "aec"}]}
    Path("c.yaml").write_text(json.dumps(config))
    assert weir("check", "c.yaml", "--json").json["latency_samples"] == 448 + 48
    pipelined = weir("check", "c.yaml", "--json", "--set", "latency=pipelined").json
    assert pipelined["latency_samples"] == 448 + 48 + 48


def test_the_reference_page_is_current():
    assert weir("blocks").stdout.decode() == (ROOT / "docs/reference.md").read_text()
    assert weir("blocks", "aec", "--json").json[0]["params"][2]["range"] == [1, 10000]


def test_a_printed_config_keeps_a_list_that_was_emptied():
    Path("c.yaml").write_text(CLEAN.replace("suppress: off", "ref: []"))
    Path("d.yaml").write_bytes(weir("run", "c.yaml", "--print-config").stdout)
    for path in ("c.yaml", "d.yaml"):
        assert "at least one reference channel" in weir("check", path, code=2).log
