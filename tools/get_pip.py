"""Replaces the pip bootstrap that ansible-test would download from outside the package index."""

from __future__ import annotations

import subprocess
import sys

if __name__ == "__main__":
    pip_arguments = [argument for argument in sys.argv[1:] if argument not in ("--no-setuptools", "--no-wheel")]
    # As a subprocess: in this process, ensurepip would turn off pip's configuration.
    subprocess.run([sys.executable, "-m", "ensurepip"], check=True)
    subprocess.run([sys.executable, "-m", "pip", "install", *pip_arguments], check=True)
