"""The program keeps to the C locale, but a plugin lives in its host's."""

import os
import subprocess
from pathlib import Path

import pytest
from helpers import BUILD

CHARACTERS = "<code_set_name> ANSI_X3.4-1968\nCHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n"
NUMBERS = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'


@pytest.mark.long  # glibc leaks its copy of LOCPATH.
def test_a_host_with_decimal_commas():
    """The locale is made here, since few machines have one. Its other parts are only warned of."""
    Path("characters").write_text(CHARACTERS)
    Path("numbers").write_text(NUMBERS)
    subprocess.run("localedef -c -f ./characters -i ./numbers ./comma".split(), capture_output=True)
    variables = {"LOCPATH": os.getcwd(), "LV2_PATH": str(BUILD / "lv2"), "WEIR_BUILD": str(BUILD)}
    subprocess.run([BUILD / "tests/test_locale"], env=os.environ | variables, check=True)
