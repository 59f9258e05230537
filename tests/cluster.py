"""A real Ray cluster of one node, on loopback, for heavy tests."""

import os
import secrets
import signal
import site
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

# Ray reads these when it is imported, in the driver as well as in the cluster.
RAY_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, keeps Ray on 127.0.0.1
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),  # one for the process, since a driver caches it
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def local_ray(cpus=2, environment=None):
    """Yields the address for `ray.init`. Import Ray inside the block, and shut it down there.

    The workers get `environment` on top of this process's, and a working folder of their own.
    """
    port = free_port()
    with (
        # Not pytest's folder: Ray puts sockets here, and their paths are limited to 107 bytes.
        tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as folder,
        mock.patch.dict(os.environ, RAY_ENVIRONMENT),
    ):
        log = Path(folder, "start.log")
        command = [sys.executable, "-u", "-m", "ray.scripts.scripts", "start", "--head", "--block"]
        command += ["--node-ip-address=127.0.0.1", f"--port={port}", f"--temp-dir={folder}"]
        command += ["--include-dashboard=false", "--disable-usage-stats", "--num-gpus=0"]
        command += [f"--num-cpus={cpus}", f"--object-store-memory={100 * 2**20}"]
        # Without this file in its home, Ray asks the clouds' metadata services where it runs,
        # even with usage reporting off.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        home = {"HOME": folder, "PYTHONUSERBASE": site.getuserbase()}
        with log.open("w") as output:
            head = subprocess.Popen(
                command,
                cwd=folder,
                env=os.environ | home | (environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            deadline = time.monotonic() + 120
            while "Ray runtime started" not in log.read_text():
                if head.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Ray did not start:\n{log.read_text()}")
                time.sleep(0.1)
            yield f"127.0.0.1:{port}"
        finally:
            _stop(head)


def _stop(head):
    """By process id: `ray stop` would end every other Ray on the machine too."""
    head.terminate()
    with suppress(subprocess.TimeoutExpired):
        head.wait(10)
    with suppress(ProcessLookupError):
        os.killpg(head.pid, signal.SIGKILL)
    head.wait()
