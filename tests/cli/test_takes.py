"""`weir measure` on a recording that was made elsewhere."""

from pathlib import Path

import numpy as np
import pytest
from helpers import RATE, noise, read, weir, write
from scipy import signal
from scipy.io import wavfile
from sound import matrix, misalignment_db, responses

pytestmark = pytest.mark.long

SHAPE = ("--sweep-s", 1, "--tail-ms", 80)
BAND = signal.butter(2, [200, 4000], "band", fs=RATE, output="sos")
TRUE = signal.sosfilt(BAND, responses(1, 2, 300, lead=50))


@pytest.fixture
def take():
    room = ("--driver", "room", "--set", f"source.rate_hz={RATE}")
    weir("measure", *room, "-o", "any.wav", "--sweeps", "sweeps.wav", *SHAPE)
    sweeps = read("sweeps.wav")
    return np.ravel(matrix(sweeps + 0.3 * sweeps**2, TRUE))


def measure(*flags, code=0):
    files = ("--recording", "take.wav", "--played", "sweeps.wav", "-o", "found.wav")
    return weir("measure", *files, *flags, code=code).log


def test_a_distorted_take_in_step_keeps_its_delay(take):
    write("take.wav", take)
    assert "lined up" not in measure(*SHAPE)
    assert misalignment_db(read("found.wav"), TRUE) < -35


@pytest.mark.parametrize("early_s", [-0.3, 0.2, 1.08, 5])
def test_a_recorder_with_its_own_start(take, early_s):
    """1.08 s is one loudspeaker's turn."""
    shift = round(early_s * RATE)
    take = np.pad(take, (max(shift, 0), 0))[max(-shift, 0) :]
    write("take.wav", take + 1e-4 * noise(1, len(take)))
    assert ("early" if early_s > 0 else "late") in measure(*SHAPE)
    found = read("found.wav")
    delay = signal.correlate(found[0], TRUE[0]).argmax() - (TRUE.shape[1] - 1)
    assert abs(delay + 50 - 0.01 * RATE) < 20
    assert misalignment_db(found, TRUE, delay=delay) < -30


def test_a_dead_loudspeaker_does_not_move_the_others():
    room = ("--driver", "room", "--speakers", 3, "--set", f"source.rate_hz={RATE}")
    weir("measure", *room, "-o", "any.wav", "--sweeps", "sweeps.wav", *SHAPE)
    take = np.pad(np.ravel(matrix(read("sweeps.wav")[1:], TRUE)), (0, 2 * RATE))
    for seed in range(3):
        write("take.wav", take + 1e-3 * noise(seed, len(take)))
        assert "lined up" not in measure(*SHAPE)
        assert misalignment_db(read("found.wav")[1:], TRUE) < -30
    write("take.wav", np.pad(take, (RATE // 2, 0)))
    assert "which is which" in measure(*SHAPE, code=2)


def test_a_quiet_loudspeaker_keeps_its_earlier_sound(take):
    true = np.array([np.pad(TRUE[0], (320, 0)), np.pad(0.05 * TRUE[1], (0, 320))])
    write("take.wav", np.pad(np.ravel(matrix(read("sweeps.wav"), true)), (RATE, 0)))
    measure(*SHAPE)
    found = read("found.wav")[1]
    delay = signal.correlate(found, true[1]).argmax() - (true.shape[1] - 1)
    assert delay > 0 and misalignment_db(found, true[1], delay=delay) < -30


@pytest.mark.parametrize("early_s", [0, 0.5, 5])
@pytest.mark.parametrize("other", ["far and loud", "far and quiet", "subwoofer"])
def test_unlike_loudspeakers(other, early_s):
    shape = ("--sweep-s", 1, "--tail-ms", 600)
    weir("measure", "--driver", "room", "-o", "any.wav", "--sweeps", "sweeps.wav", *shape)
    rate, sweeps = wavfile.read("sweeps.wav")
    true = np.zeros((2, rate // 2))
    true[:, 240] = 0.2
    if other == "subwoofer":
        true[1] = 0.3 * signal.sosfilt(signal.butter(4, 80, fs=rate, output="sos"), true[1])
    else:
        true[1] = np.roll(true[1], rate // 4) * (2 if "loud" in other else 0.5)
    take = np.pad(np.ravel(matrix(sweeps.T, true)), (round(early_s * rate), 0))
    write("take.wav", take + 1e-5 * noise(1, len(take)), rate)
    assert ("lined up" in measure(*shape)) == (early_s > 0)
    found = read("found.wav")
    shifts = abs(found).argmax(1) - abs(true).argmax(1)
    assert 0 <= shifts[0] < 0.03 * rate and abs(shifts[1] - shifts[0]) < 0.002 * rate
    assert abs(found).max(1) == pytest.approx(abs(true).max(1), rel=0.3)


def test_takes_that_would_give_wrong_responses_are_refused(take):
    write("take.wav", take)
    for flags in [("--sweep-s", 1.1), ("--tail-ms", 70), ("--level-db", -26), ("--low-hz", 20)]:
        assert "does not hold these sweeps" in measure(*SHAPE, *flags, code=2)
    assert "two clocks" in measure(*SHAPE, "--repeats", 2, code=2)
    assert "is an input" in measure(*SHAPE, "--plot", "sweeps.wav", code=2)
    write("take.wav", signal.resample_poly(take, 3, 1), 3 * RATE)
    assert "48000 Hz and sweeps.wav at 16000" in measure(*SHAPE, code=2)
    write("take.wav", noise(1, len(take)))
    assert "cannot be heard" in measure(*SHAPE, code=2)
    write("take.wav", take[: 2 * RATE])
    assert "before the last sweep" in measure(*SHAPE, code=1)
    assert "go together" in weir("measure", "--recording", "take.wav", "-o", "a.wav", code=2).log
    assert not Path("found.wav").exists()
