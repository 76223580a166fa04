import json
import signal
import subprocess
import sys

import pytest

KILLING = """
import os, sys
from levada.cli.main import main
from levada.kafka import group, writer

def die(*arguments):
    os.kill(os.getpid(), 9)

def dying_after(function, calls):
    def call(*arguments):
        nonlocal calls
        function(*arguments)
        calls -= 1
        if not calls:
            arguments[0]._producer.flush()
            die()
    return call

{fault}
main()
"""
FAULTS = {
    "reading": "group.GroupReader.progress = property(die)",
    "before sending": "writer.Writer.send = die",
    "amid sending": "writer.Writer._queue = dying_after(writer.Writer._queue, 40)",
    "after sending": "writer.Writer.send = dying_after(writer.Writer.send, 1)",
}


@pytest.fixture
def killed_copy(kafka, flow_of, consumer, producer):
    """Run a flow that copies 100 messages to another topic, in an engine that gets SIGKILL at the fault."""
    kafka.send(range(100))
    flow = flow_of({"read": consumer(), "send": producer("read", topic="single", value_expression="record.value")})

    def run(fault):
        command = [sys.executable, "-c", KILLING.format(fault=fault), "run", flow]
        assert subprocess.run(command, stdin=subprocess.DEVNULL, timeout=60).returncode == -signal.SIGKILL

    return run


def copied(kafka):
    return sorted(json.loads(message.value()) for message in kafka.messages("single"))


@pytest.mark.parametrize("moment", FAULTS)
def test_a_resume_after_a_kill_copies_each_message_once(kafka, killed_copy, cli, moment):
    killed_copy(FAULTS[moment])

    assert kafka.committed() == 0
    assert cli("resume", "--all").returncode == 0
    assert copied(kafka) == list(range(100))
    assert kafka.committed() == 100


def test_a_kill_between_the_success_and_the_commit_repeats_nothing(kafka, killed_copy, cli):
    killed_copy("group.GroupReader.commit = die")
    kafka.send([100])

    assert kafka.committed() == 0
    assert cli("run", "flow.yaml").returncode == 0
    assert copied(kafka) == list(range(101))
    assert kafka.committed() == 101
