"""Programs that stand on many wheels, and start more interpreters."""

import base64
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def ipython_job():
    import pexpect

    with tempfile.TemporaryDirectory() as home:
        arguments = ["-m", "IPython", "--no-banner", "--colors=nocolor", "--no-confirm-exit", f"--ipython-dir={home}"]
        cells = ["import numpy as np", "np.arange(4) ** 2", "_.sum()", "%xmode Minimal", "1 / 0", "lines = !echo shell"]
        cells += ["lines", "import asyncio", "await asyncio.sleep(0, 'awaited')", "%who"]
        piped = subprocess.run([sys.executable, *arguments], input="\n".join(cells), capture_output=True, text=True)
        environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
        terminal = pexpect.spawn(sys.executable, arguments, env=environment, encoding="utf-8", timeout=120)
        terminal.expect("In ")
        terminal.send("print('kra' + 'it'.upp\t")
        terminal.expect("er")
        terminal.send("())\r")
        terminal.expect("kraIT")
        terminal.sendline("exit")
        terminal.expect(pexpect.EOF)
        return piped.stdout.splitlines(), terminal.wait()


def jupyter_job():
    import nbclient
    from nbformat import v4

    cells = [
        "import sys; sys.executable",
        "%matplotlib inline\nimport matplotlib.pyplot as plt, numpy as np",
        "x = np.linspace(0, 6, 50)\nplt.plot(x, np.sin(x))\nplt.title('A wave');",
        "print(round(x.sum(), 6))",
    ]
    notebook = v4.new_notebook(cells=[v4.new_code_cell(cell) for cell in cells])
    with tempfile.TemporaryDirectory() as home:
        (kernel := Path(home, "kernels/own")).mkdir(parents=True)
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        (kernel / "kernel.json").write_text(json.dumps({"argv": command, "display_name": "own", "language": "python"}))
        os.environ.update(JUPYTER_PATH=home, JUPYTER_RUNTIME_DIR=home, IPYTHONDIR=home)
        nbclient.NotebookClient(notebook, kernel_name="own", timeout=300, startup_timeout=300).execute()
    (executable,), _, (plot,), (printed,) = (cell.outputs for cell in notebook.cells)
    assert executable.data["text/plain"] == repr(sys.executable)
    picture = base64.b64decode(plot.data["image/png"])
    assert picture.startswith(b"\x89PNG")
    return hashlib.sha256(picture).hexdigest(), printed.text


def dask_job():
    import logging

    import dask.dataframe
    import distributed
    import numpy as np
    import pandas as pd

    # Dask replaces a worker that crashes, and only warns.
    notices = []
    logging.getLogger("distributed.nanny").addFilter(lambda record: notices.append(record.getMessage()) or True)
    generator = np.random.default_rng(11)
    sales = pd.DataFrame({"shop": generator.choice(list("abcde"), 20_000), "count": generator.integers(0, 99, 20_000)})
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        workers = client.run(lambda: (os.getpid(), sys.executable))
        assert len({*workers.values()} - {(os.getpid(), sys.executable)}) == 2
        assert {executable for _, executable in workers.values()} == {sys.executable}
        groups = dask.dataframe.from_pandas(sales, npartitions=8).groupby("shop")["count"]
        totals = groups.agg(["sum", "mean", "max"], split_out=2).compute().sort_index()
    assert not any("Restarting worker" in notice for notice in notices)
    assert totals["sum"].tolist() == sales.groupby("shop")["count"].sum().tolist()
    return totals.to_dict()
