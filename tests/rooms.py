"""Echo scenes in float64, made without any of the project's code."""

import numpy as np
from helpers import RATE, noise, ratio_db
from scipy import ndimage, signal


def path(seed, taps=1024):
    response = noise(1000 + seed, taps) * 0.01 ** (np.arange(taps) / taps)
    return 0.5 * response / np.linalg.norm(response)


def through(far, response, delay=0):
    return signal.fftconvolve(far, np.r_[np.zeros(delay), response])[: len(far)]


def with_noise(echo, level_db=-50):
    return echo + 10 * noise(77, *echo.shape) * echo.std() * 10 ** (level_db / 20)


def square_room(channels, seconds, taps=1024):
    """Returns independent noise references, and as many microphones that each hear them all."""
    far = noise(1, channels, int(seconds * RATE))
    mics = [
        sum(through(far[i], path(i * channels + o, taps)) for i in range(channels))
        for o in range(channels)
    ]
    return far, with_noise(np.array(mics) / np.sqrt(channels))


def babble(seed, seconds, rate=RATE):
    """Noise with roughly the spectrum and the pauses of speech."""
    count = int(seconds * rate)
    band = signal.butter(8, 6000, fs=rate, output="sos")
    tilt = signal.butter(1, [150, 900], "bandpass", fs=rate)
    sound = signal.sosfilt(band, signal.lfilter(*tilt, noise(seed, count)))
    knots = np.maximum(10 * noise(seed + 500, int(seconds * 6) + 2) + 0.6, 0)
    sound *= np.interp(np.arange(count) * 6 / rate, np.arange(len(knots)), knots)
    return 0.08 * sound / sound.std()


def drifted(samples, ppm):
    """The signal, falling behind by `ppm`: cubic interpolation of a 16-fold oversampled copy."""
    fine = signal.resample(samples, 16 * len(samples))
    places = np.arange(len(samples)) * 16 * (1 - ppm * 1e-6)
    return ndimage.map_coordinates(fine, [places], order=3)


def erle_db(mic, out, start_s, end_s=None, rate=RATE):
    span = slice(int(start_s * rate), end_s and int(end_s * rate))
    return ratio_db(mic[..., span], out[..., span])


def loudest_second_db(mic, out, rate=RATE):
    """The most by which any second of the output, wherever it starts, exceeds the microphone's."""
    energy = [
        np.convolve(
            (x[: len(x) // 100 * 100] ** 2).reshape(-1, 100).sum(1), np.ones(rate // 100), "valid"
        )
        for x in (mic, out)
    ]
    return np.max(10 * np.log10((energy[1] + 1e-12) / (energy[0] + 1e-12)))
