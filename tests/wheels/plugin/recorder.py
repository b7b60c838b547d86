"""A pytest plugin that records the outcome of each test, and carries on after one that crashes or hangs.

The tests are collected once, and run in a forked child. When the child dies, another takes over from the next test.
"""

import collections
import json
import os
import re
import select
import signal

import pytest

PATIENCE = 120
NAME = pytest.StashKey()


def pytest_addoption(parser):
    parser.addoption("--record", help="the file that gets a line of JSON for each test")
    parser.addoption("--among", help="a JSON file that lists the tests to run")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    seen = collections.Counter()
    for item in items:
        # The ids of some tests show addresses.
        seen[name := re.sub("0x[0-9a-f]{6,}", "0x", item.nodeid)] += 1
        item.stash[NAME] = name + "+" * (seen[name] - 1)
    if config.option.among:
        with open(config.option.among) as file:
            wanted = set(json.load(file))
        items[:] = [item for item in items if item.stash[NAME] in wanted]


def explain(report):
    crash = getattr(report.longrepr, "reprcrash", None)
    return (crash.message if crash else str(report.longrepr)[-400:])[:400]


class Outcomes:
    def __init__(self):
        self.reports = []

    def pytest_runtest_logreport(self, report):
        self.reports.append(report)

    def take(self):
        reports, self.reports = self.reports, []
        if failed := [report for report in reports if report.failed]:
            return "failed", explain(failed[0])
        return "passed" if all(report.passed for report in reports) else "skipped", ""


def run_from(session, start, pipe):
    outcomes, items, child = Outcomes(), session.items, os.getpid()
    session.config.pluginmanager.register(outcomes)
    for item, following in zip(items[start:], [*items[start + 1 :], None]):
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        if os.getpid() != child:
            break
        os.write(pipe, json.dumps(outcomes.take()).encode() + b"\n")


def outcomes_from(session, start):
    """The outcomes of the tests from `start` on, as far as one child gets."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            run_from(session, start, writing)
        finally:
            os._exit(0)
    os.close(writing)
    pending, is_late = b"", False
    while not (is_late := not select.select([reading], [], [], PATIENCE)[0]) and (data := os.read(reading, 1 << 16)):
        *lines, pending = (pending + data).split(b"\n")
        yield from map(json.loads, lines)
    os.close(reading)
    os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    yield ("hung", "") if is_late else ("crashed", f"exit status {status}")


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    done = 0
    with open(session.config.option.record, "w", buffering=1) as record:
        while done < len(session.items):
            for outcome, item in zip(outcomes_from(session, done), session.items[done:]):
                print(json.dumps([item.stash[NAME], *outcome]), file=record)
                done += 1
    return True
