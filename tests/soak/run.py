"""Keeps two web applications under a steady load, and checks each answer and that memory stays flat.

    python3 tests/soak/run.py target/release/krait [--minutes 30]

The right answers are those that the same servers give on CPython. It all runs in a network that has only loopback.
"""

import argparse
import http.client
import itertools
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import churn

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "wheels"))
import packages  # noqa: E402

SERVERS = {
    "Django on gunicorn": "gunicorn --bind fd://{} --threads 4 --no-control-socket on_django:application",
    "Starlette on uvicorn": "uvicorn --fd {} on_starlette:application",
}
PATHS = [f"/{view}/{number}" for number in range(100) for view in ("page", "order")]
CLIENTS, REQUESTS_PER_SECOND, SAMPLES = 4, 200, 30
# The most that the last third of the samples may have over the middle third. The first third is for warming up.
GROWTH = 1.05


@contextmanager
def serving(python, server):
    """Gives the server's port and process."""
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as folder:
        command = [python, "-B", "-m", *SERVERS[server].format(listener.fileno()).split(), "--log-level", "warning"]
        with subprocess.Popen(command, cwd=folder, pass_fds=[listener.fileno()]) as process:
            try:
                yield listener.getsockname()[1], process
            finally:
                process.terminate()


def connect(port):
    return closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120))


def fetch(connection, path):
    connection.request("GET", path)
    response = connection.getresponse()
    return response.status, response.read()


def load(port, answers, numbers, seconds):
    """Makes one client's share of the requests, and returns how many that was."""
    start, count = time.monotonic(), 0
    with connect(port) as connection:
        while (elapsed := time.monotonic() - start) < seconds:
            time.sleep(max(0, count * CLIENTS / REQUESTS_PER_SECOND - elapsed))
            number, count = next(numbers), count + 1
            if number % 7:
                path = PATHS[number % len(PATHS)]
                assert fetch(connection, path) == answers[path], path
            else:
                assert json.loads(fetch(connection, f"/totals/{number}")[1]) == churn.expected_totals(number), number
    return count


def worker_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return children[0] if children else process.pid


def kibibytes_of(pid):
    """The resident size of the whole process, and of the JIT's code."""
    text = Path(f"/proc/{pid}/smaps").read_text()
    maps = re.findall(r"^\w+-\w+ (....) \w+ \S+ \d+ *(.*)\n(?:.*\n)*?Rss: +(\d+)", text, re.MULTILINE)
    code = [size for access, file, size in maps if "x" in access and not file]
    return sum(int(size) for *_, size in maps), sum(map(int, code))


def soak(krait, server, seconds):
    with serving(packages.CPYTHON, server) as (port, _), connect(port) as connection:
        answers = {path: fetch(connection, path) for path in PATHS}
    assert {status for status, _ in answers.values()} <= {200, 400, 404}
    numbers, requests, workers, samples = itertools.count(), 0, set(), []
    with serving(krait, server) as (port, process), ThreadPoolExecutor(CLIENTS) as pool:
        for _ in range(SAMPLES):
            requests += sum(pool.map(lambda _: load(port, answers, numbers, seconds / SAMPLES), range(CLIENTS)))
            workers.add(worker := worker_of(process))
            samples.append(kibibytes_of(worker))
    assert len(workers) == 1, "the worker was restarted"
    print(f"{server}: {requests} right answers")
    is_flat = True
    for name, sizes in zip(["resident", "code"], zip(*samples)):
        peaks = [max(sizes[start : start + SAMPLES // 3]) for start in range(0, SAMPLES, SAMPLES // 3)]
        is_flat &= peaks[2] <= peaks[1] * GROWTH
        print(f"  {name}: at most {peaks} KiB in each third of the time", flush=True)
    return is_flat


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("krait", type=os.path.abspath)
    parser.add_argument("--minutes", type=float, default=30)
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = f"{HERE}:{packages.site(HERE / 'requirements.txt')}"
    packages.enter_private_network()
    with ThreadPoolExecutor(len(SERVERS)) as pool:
        return not all(list(pool.map(lambda server: soak(options.krait, server, options.minutes * 60), SERVERS)))


if __name__ == "__main__":
    sys.exit(main())
