"""Running other programs, and make on what has already been built."""

import os
import subprocess

from helpers import BUILD, ROOT


def call(*words, code=0, **variables):
    """Runs a program without the outer make's and the tests' variables. Returns all it prints."""
    outer = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "WEIR_CUDA_LIBRARY")
    kept = {name: value for name, value in os.environ.items() if name not in outer}
    result = subprocess.run(
        list(map(str, words)),
        env=kept | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert result.returncode == code, result.stdout
    return result.stdout


def make(*words, build=BUILD, **options):
    return call("make", "-C", ROOT, "-j1", f"BUILD={build}", "INSTALL_DEPS=0", *words, **options)
