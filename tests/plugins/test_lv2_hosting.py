"""The lv2 block, with plugins from Debian, our own, and one that asks much of its host."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from bundle import URN, convolver_case, error_db, find_bundles, write_preset
from helpers import BUILD, RATE, ROOT, noise, read, weir, write

SWH = "http://plugin.org.uk/swh-plugins/"
ODD = "urn:weir:test:odd"


@pytest.fixture(autouse=True)
def bundles(monkeypatch, scratch_folder):
    names = ("fast_lookahead_limiter", "lowpass_iir", "dj_eq", "amp")
    find_bundles(monkeypatch, *(f"{name}-swh.lv2" for name in names))


def host(keys, *flags, period=4096, device="cpu", code=0):
    Path("c.yaml").write_text(
        f"device: {device}\nsource: {{driver: file, files: in.wav, period: {period}}}\n"
        f"chain: [{{block: lv2, {keys}}}]\nsinks: [{{sink: file, path: out.wav}}]\n"
    )
    return weir("run", "c.yaml", "--json", *flags, code=code)


def lv2apply(uri, samples, **controls):
    write("one.wav", samples)
    flags = [str(word) for pair in controls.items() for word in ("-c", *pair)]
    subprocess.run(["lv2apply", "-i", "one.wav", "-o", "theirs.wav", *flags, uri], check=True)
    return np.atleast_2d(read("theirs.wav"))


@pytest.mark.long  # The plugin leaks, which a sanitizer would report.
@pytest.mark.parametrize("place", ["cpu", "auto"])
def test_a_third_party_plugin_matches_lv2apply_on_every_pair(place):
    """This one's output depends on the block size, which in lv2apply is 1.

    With auto, the chain is first timed on noise, which the plugin must forget.
    """
    sound = 4 * noise(1, 4, 6000)
    write("in.wav", sound)
    uri = SWH + "fastLookaheadLimiter"
    result = host(
        f"limit: -9, plugin: '{uri}'", "--set", "lv2.release=0.02", period=1, device=place
    )
    latency = result.json["latency_samples"]
    assert latency == RATE // 200
    theirs = np.vstack([lv2apply(uri, pair, limit=-9, release=0.02) for pair in np.split(sound, 2)])
    assert error_db(theirs, read("out.wav"), latency) < -120
    assert error_db(theirs, sound, latency) > -20


@pytest.mark.long  # Likewise.
def test_the_example_config():
    shutil.copy(ROOT / "configs/file-lv2.yaml", ".")
    weir("sim", "room", "-o", "room", "--mics", 2, "--seconds", 0.5)
    write("room/mic.wav", 8 * noise(6, 2, 4000))
    assert weir("run", "file-lv2.yaml", "--json").json["latency_samples"] == 3 + RATE // 200
    assert 0.3 < np.abs(read("limited.wav")).max() < 10 ** (-8.99 / 20)


def test_bounds_that_follow_the_sample_rate():
    sound = noise(2, 3000)
    write("in.wav", sound)
    uri = SWH + "lowpass_iir"
    host(f"plugin: '{uri}', controls: [cutoff=1000, stages=2]", period=100)
    assert error_db(read("out.wav"), lv2apply(uri, sound, cutoff=1000, stages=2)) < -120
    assert "1.6 to 7200" in host(f"plugin: '{uri}', cutoff: 9000", code=2).log


def test_side_chain_even_blocks_and_worker():
    sound = noise(3, 4, 5000)
    write("in.wav", sound)
    summary = host(f"plugin: '{ODD}', sidechain: [0, 2], name_: 0.1, lag: 33", period=100).json
    assert summary["latency_samples"] == 33
    assert error_db(read("out.wav"), 0.1 * sound[[1, 3]] + sound[[0, 2]]) < -120
    figures = summary["blocks"][0]["figures"]
    assert figures["faults"] == figures["aside"] == 0 and figures["answers"] >= 5000 // 64


def test_live_work_is_done_aside():
    Path("c.yaml").write_text(
        "device: cpu\non_miss: wait\n"
        "source: {driver: room, period: 64, seconds: 100000, sources: 1, speakers: 1, mics: 1}\n"
        f"chain: [{{block: route, from: 0}}, {{block: lv2, plugin: '{ODD}', lag: 5}}]\n"
    )
    for seconds in (0.25, 2, 16, 128):  # The worker may have had no turn yet in a short run.
        summary = weir("run", "c.yaml", "--json", "--set", f"source.seconds={seconds}").json
        figures = summary["blocks"][1]["figures"]
        if figures["answers"]:
            break
    assert summary["latency_samples"] == 5
    assert figures["faults"] == 0 and figures["aside"] == figures["answers"] > 0


def test_controls_move_while_it_runs():
    result = subprocess.run([BUILD / "tests/test_hosting"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_preset_sets_the_defaults():
    sound = noise(4, 2000)
    write("in.wav", sound)
    assert host(f"plugin: '{ODD}#loud'").json["latency_samples"] == 7
    assert error_db(read("out.wav"), 3 * sound) < -120
    host(f"plugin: '{ODD}#loud', name_: 1")
    assert error_db(read("out.wav"), sound) < -120


def test_a_saved_state_brings_its_files():
    expected = convolver_case(2, taps=200)
    state = write_preset("convolver-true-stereo", "ir", "ir.wav") / "state.ttl"
    host(f"plugin: '{state.as_uri()}', device_: 1")
    assert error_db(read("out.wav"), expected) < -100


def test_blocks_lists_a_plugins_controls(monkeypatch):
    assert weir("blocks", "lv2", "--json").json[0]["params"][0]["name"] == "plugin"
    Path("relative").symlink_to(BUILD / "lv2")
    monkeypatch.setenv("LV2_PATH", "nowhere:relative:presets")
    tail = weir("blocks", URN + "canceller-mono", "--json").json[0]["params"][0]
    own = weir("blocks", "aec", "--json").json[0]["params"][2]
    assert all(tail[key] == own[key] for key in ("name", "default", "unit"))


@pytest.mark.parametrize(
    "keys, code, words",
    [
        (
            "plugin: 'urn:nobody:home'",
            2,
            'c.yaml:3:30: plugin: no LV2 plugin or preset "urn:nobody',
        ),
        ("plugin: dj_eq_mono", 2, f"there is {SWH}dj_eq_mono"),
        ("plugin: 'urn:weir:test:demanding'", 2, "requires the feature urn:weir:test:telepathy"),
        ("plugin: 'urn:weir:test:strange'", 2, 'the port "nose"'),
        ("plugin: 'urn:weir:test:hollow'", 1, "urn:weir:test:hollow did not load"),
        (f"plugin: '{SWH}dj_eq'", 2, "has 2 inputs, so it takes 1 channel or a multiple of 2"),
        (f"plugin: '{ODD}', lagg: 1", 2, 'the nearest is "lag"'),
        (f"plugin: '{ODD}', lag: 256", 2, "outside the range 0 to 255"),
        (f"plugin: '{ODD}', controls: [lag]", 2, "is not symbol=value"),
        (f"plugin: '{ODD}', sidechain: 3", 2, "there is no channel 3"),
        (f"plugin: '{SWH}dj_eq', sidechain: 2", 2, "dj_eq has none"),
        ("name: nothing", 2, "plugin is missing"),
    ],
)
def test_refusals_name_their_cause(keys, code, words):
    write("in.wav", noise(5, 3, 100))
    assert words in host(keys, code=code).log
    assert not Path("out.wav").exists()
