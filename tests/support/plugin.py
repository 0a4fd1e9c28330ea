"""An exec credential plugin for tests. It prints the file named by REPLY, and records its invocation in LOG."""

from __future__ import annotations

import json
import os
import sys
import time

if __name__ == "__main__":
    info = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
    if "LOG" in os.environ:
        with open(os.environ["LOG"], "w", encoding="utf-8") as log:
            invocation = {"info": info, "args": sys.argv[1:], "value": os.environ.get("VALUE"), "cwd": os.getcwd()}
            json.dump({**invocation, "stdin": sys.stdin.read()}, log)
    time.sleep(float(os.environ.get("SLEEP", "0")))
    with open(os.environ["REPLY"], encoding="utf-8") as reply:
        sys.stdout.write(reply.read())
    sys.exit(int(os.environ.get("STATUS", "0")))
