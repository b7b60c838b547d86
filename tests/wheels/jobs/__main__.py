"""Does one wheel's job, and prints its result and the wheel's compiled modules that it has loaded.

usage: python tests/wheels/jobs NAME
"""

import pprint
import sys

import applications
import arrays
import formats
import servers
import tools

SUBJECTS = [applications, arrays, formats, servers, tools]

if __name__ == "__main__":
    name = sys.argv[1]
    (job,) = (getattr(subject, f"{name}_job") for subject in SUBJECTS if hasattr(subject, f"{name}_job"))
    pprint.pp(job())
    files = {key: str(getattr(module, "__file__", "")) for key, module in list(sys.modules.items())}
    own = [key for key, file in files.items() if file.endswith(".so") and key.lstrip("_").startswith(name)]
    print("compiled:", *sorted(own))
