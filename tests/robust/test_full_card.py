"""The one test of a failed allocation that a real card runs too."""

import subprocess

from helpers import BUILD


def test_a_refusal_leaves_the_card_usable(card):
    subprocess.run([BUILD / "tests/test_full_card"], check=True, timeout=120)
