"""What each release stored, in the folders here, still means what it did. keep.py writes them."""

import functools
import json
import operator
import re
import shutil
import zlib
from pathlib import Path

import keep
import numpy as np
import pytest
from arrays import read_rows
from helpers import ratio_db, read, weir, write
from skies import assert_pulses, search, sky, write_sigproc

KEPT = sorted(path.parent for path in Path(__file__).parent.glob("*/examples.yaml"))


@pytest.fixture(params=KEPT, ids=lambda folder: folder.name)
def release(request, scratch_folder):
    shutil.copytree(request.param, ".", dirs_exist_ok=True)


def versions(folder):
    found = set()
    for path in folder.rglob("*.*"):
        content = path.read_bytes()
        if path.suffix == ".state":
            # Its own name and version, and those of its block.
            found.add((path.name, content[:12], content[168:180]))
        elif path.suffix == ".record":
            found.add((path.name, json.loads(content.split(b"\n")[0])["version"]))
        elif path.name in ("state.ttl", "examples.yaml"):
            found.add((path.name, re.search(rb"version\W+(\d+)", content)[1]))
    return found


@pytest.mark.long
def test_each_version_that_is_written_today_is_kept():
    keep.keep(Path("today").resolve())
    today = versions(Path("today"))
    assert len(today) == 10
    assert not today.difference(*map(versions, KEPT)), "run `make keep-formats`"


def test_configs_keep_every_key_and_value(release):
    for text in Path("examples.yaml").read_text().split("---\n"):
        Path("c.yaml").write_text(text)
        now = iter(keep.printed("c.yaml").splitlines())
        assert [line for line in text.splitlines() if line not in now][:1] == []


@pytest.mark.parametrize("block", keep.SOUND_LEARNERS)
def test_filters_come_back(release, block):
    learned = read(f"{block}.wav")
    write("sound.wav", np.zeros((2, 64)))
    assert "resuming from" in weir("run", f"{block}.yaml").log
    assert ratio_db(learned, read(f"{block}.wav") - learned) > 60
    Path(f"{block}.state").unlink()
    weir("run", f"{block}.yaml")
    assert ratio_db(learned, read(f"{block}.wav") - learned) < 30


@pytest.mark.parametrize(
    ("block", "arrival", "gain"),
    [("cancel", keep.ARRIVAL, 0), ("beamform", [0, 1], 1 / (1 - keep.ARRIVAL[1]))],
)
def test_a_null_comes_back(release, block, arrival, gain):
    """One faint impulse teaches little, and shows the weights that null the earlier interferer."""

    def error():
        weir("run", f"{block}.yaml")
        return abs(np.load("out.npy")[0, 9] / 0.1 - gain)

    np.save("iq.npy", np.outer(arrival, 0.1 * (np.arange(64) == 9)).astype(np.complex64))
    assert error() < 0.02
    Path(f"{block}.state").unlink()
    assert error() > 0.2


def test_a_search_resumes(release):
    """The file has no pulse, so that only the record can give one."""
    shutil.copy("search.record", keep.stop_a_search([]))
    result = search("cpu", "a.fil", dm="0:50", plots=1)
    assert result.json["resumed"] == 1 and Path("out/candidate_0001.png").exists()
    assert_pulses(result.rows, [keep.PULSE], keep.MHZ)


@pytest.mark.long
def test_one_wrong_bit_in_a_record_has_its_work_done_again():
    path = keep.stop_a_search([keep.PULSE])
    whole = path.read_bytes()
    head, rng = whole.index(b"\n"), np.random.default_rng(1)
    for at in [*rng.integers(20, head, 8), *rng.integers(head, len(whole), 4), len(whole) - 1]:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        result = search("cpu", "a.fil", dm="0:50", plots=1)
        assert result.json["resumed"] == 0 and "is damaged" in result.log
        assert_pulses(result.rows, [keep.PULSE], keep.MHZ)


def forge(path, keys, value):
    """Changes one value in a record's JSON, and seals it again."""
    line, rest = path.read_bytes()[:-4].split(b"\n", 1)
    head = json.loads(line)
    functools.reduce(operator.getitem, keys[:-1], head)[keys[-1]] = value
    whole = json.dumps(head).encode() + b"\n" + rest
    path.write_bytes(whole + zlib.crc32(whole).to_bytes(4, "little"))


@pytest.mark.parametrize(
    ("keys", "value", "resumed"),
    [
        (("searched", "beam"), 7, 1),
        (("searched", "channels"), 17, 0),
        (("searched", "length"), 1e308, 0),
        (("mask", "bins"), 65537, 0),
        (("events", 0, "slot"), 2, 0),
        (("events", 0, "pulse", 8), 4, 0),
    ],
)
def test_a_sealed_record_that_makes_no_sense_has_its_work_done_again(keys, value, resumed):
    forge(keep.stop_a_search([keep.PULSE]), keys, value)
    result = search("cpu", "a.fil", dm="0:50", plots=1)
    assert (result.json["resumed"], "is damaged" in result.log) == (resumed, not resumed)
    assert_pulses(result.rows, [keep.PULSE], keep.MHZ)


@pytest.mark.parametrize(
    ("keys", "value"), [(("detections", 0, 0), 0), (("detections", 0, 1, 5), 8)]
)
def test_so_has_a_batch_that_names_another_cpi_or_no_look(keys, value):
    forge(keep.stop_batches(15), keys, value)
    assert keep.run_batches().json["resumed"] == 1
    found = {(row["cpi"], row["range_cell"]) for row in read_rows("out/detections.csv")}
    assert found == set(enumerate(keep.TARGETS))


def test_a_cut_into_more_parts_than_spectra_is_forgotten():
    write_sigproc("a.fil", sky(1, 8000, [keep.PULSE], keep.MHZ), nchans=16, foff=-16)
    search("cpu", "a.fil", "missing.fil", "--stretch-s", 4, dm="0:50", code=2)
    (cut,) = Path("out/resume").glob("*.cut")
    forge(cut, ["parts"], 8001)
    result = search("cpu", "a.fil", dm="0:50")
    assert result.json["stretches"] == 1 and f"{cut.name} is damaged" in result.log


def test_batches_resume(release):
    """Likewise the cubes have no target."""
    shutil.copy("stap.record", keep.stop_batches(-100))
    assert keep.run_batches().json["resumed"] == 2
    (row,) = read_rows("out/detections.csv")
    assert (row["cpi"], row["range_cell"]) == (1, keep.TARGETS[1])


@pytest.mark.parametrize("name", keep.PROJECTS)
def test_a_project_opens(release, name):
    keep.host("test_kept_projects", f"a_{name}_has_its_filters")


def test_a_project_of_a_later_release_is_left_alone(release):
    state = Path("canceller/state.ttl")
    state.write_text(re.sub(r"(version\W+)\d+", r"\g<1>99", state.read_text()))
    keep.host("test_kept_projects", "a_later_version_is_named")
