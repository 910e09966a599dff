"""Ctrl-C raises between any two statements, also where no `with` block has begun yet."""

import sys

import pytest

from tests.app.outside import Robot

CTRL_C_AFTER = """
import signal
from phantompuck.app.cli import main
from phantompuck.app.session import LearnerWorker, Relay

def interrupted(*arguments, method={method}):
    method(*arguments)
    signal.raise_signal(signal.SIGINT)

{method} = interrupted
main()
"""


@pytest.mark.parametrize("method", ["LearnerWorker.__init__", "Relay.__init__", "Relay.__enter__"])
def test_ctrl_c_just_after_a_process_has_started_ends_the_run(method):
    command = sys.executable, "-c", CTRL_C_AFTER.format(method=method)
    with Robot("play", "--dashboard=0", command=command) as robot:
        assert robot.finish()[0] == 130
    assert "Traceback" not in robot.said
