"""Follows a page of the manual in the working directory, with small budgets: python tests/following.py PAGE

It runs each `sh` block, and saves each Python block that has a title. It needs only the standard library.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r'^```(?:sh|python title="([^"]+)")\n(.+?)^```', re.DOTALL | re.MULTILINE)
SMALLER = {r"--minutes \S+": "--steps 20000 --validations 2", r"(--jobs |pretend_log.py )\d+": r"\g<1>1500"}
# It serves until it is stopped, so it only has to find the runs.
TENSORBOARD = {r"^tensorboard ": "tensorboard --inspect "}


def follow(page, folder, changes=SMALLER):
    """What its commands printed."""
    output, path = [], os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for title, text in BLOCK.findall(page.read_text()):
        if title:
            (folder / title).write_text(text)
            continue
        for old, new in (changes | TENSORBOARD).items():
            text = re.sub(old, new, text, flags=re.MULTILINE)
        command, environment = ["bash", "-euo", "pipefail", "-c", text], os.environ | {"PATH": path}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"
        output.append(done.stdout)
    return "\n".join(output)


if __name__ == "__main__":
    print(follow(Path(sys.argv[1]), Path()))
