"""Starts and stops test servers on loopback."""

from __future__ import annotations

import contextlib
import random
import socket
import subprocess
import time

# Below the kernel's ephemeral port range, so that no connection or other server is assigned one of them.
_PORTS = range(20_000, 32_768)
_reservations = []


def reserve_port(address="127.0.0.1"):
    """Return a free port. It stays reserved until this process exits, even if nothing listens on it."""
    for port in random.SystemRandom().sample(_PORTS, len(_PORTS)):
        reservation = socket.socket(socket.AF_UNIX)
        try:
            reservation.bind(f"\0kubeconfig.kit port {port}")  # an abstract socket, released at process exit
            with socket.socket() as probe:
                probe.bind((address, port))
        except OSError:
            reservation.close()
        else:
            _reservations.append(reservation)
            return port
    raise RuntimeError(f"No port is free on {address}")


@contextlib.contextmanager
def run_server(command, log, is_ready):
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.05)
        yield process
    finally:
        process.kill()
        process.wait()


def is_listening(address, port):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0
