"""A file's name stays text wherever it is shown."""

import re
from pathlib import Path

import pytest
from daemons import ROOM
from helpers import weir

NAME = 'a"} 1\nweir_up{b="\\\x1b'


def test_in_a_log_line():
    assert weir("info", NAME, code=2).log.splitlines() == [
        r'weir: error: a"} 1\x0aweir_up{b="\\x1b: No such file or directory'
    ]


@pytest.mark.long
def test_in_a_metric_label(serve):
    server = serve(ROOM, path=Path(f"{NAME}.yaml"))
    lines = re.findall("^weir_up.*", server.ask("GET", "/metrics"), re.MULTILINE)
    assert lines == ['weir_up{pipeline="a___1_weir_up_b____"} 1']
