"""The supervisor keeps child processes running, and stops them all on Ctrl+C."""

import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from labeling.cli import PYTHON

SECONDS_TO_STOP = 3
SECONDS_BETWEEN_RESTARTS = 2

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    """A service is a child process that runs `weaksup run_service` with `arguments`, and inherits `descriptors`."""

    arguments: Sequence[str]
    descriptors: Sequence[int] = ()


class Supervisor:
    def __init__(self, services: Mapping[str, Service], environment: Mapping[str, str]) -> None:
        self._services = services
        self._environment = {**os.environ, **environment}
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._stopping = threading.Event()

    def run(self) -> None:
        """Run the services until a signal asks to stop, and return once every child has exited."""
        for signum in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(signum, lambda *_: self._stopping.set())
        try:
            for name in self._services:
                self._start(name)
            while not self._stopping.wait(SECONDS_BETWEEN_RESTARTS):
                for name, child in self._children.items():
                    if child.poll() is not None:
                        logger.warning("The %s stopped with status %s; starting it again.", name, child.returncode)
                        _signal_group(child, signal.SIGKILL)
                        self._start(name)
        finally:
            self._stop()

    def _start(self, name: str) -> None:
        service = self._services[name]
        self._children[name] = subprocess.Popen(
            [*PYTHON, "labeling", "run_service", *service.arguments],
            env=self._environment,
            pass_fds=service.descriptors,
            stdin=subprocess.PIPE,  # for `die_with_supervisor`
            start_new_session=True,  # its own process group, which includes the jobs that it starts
        )

    def _stop(self) -> None:
        for child in self._children.values():
            _signal_group(child, signal.SIGTERM)
        deadline = time.monotonic() + SECONDS_TO_STOP
        for child in self._children.values():
            with suppress(subprocess.TimeoutExpired):
                child.wait(max(0, deadline - time.monotonic()))
            _signal_group(child, signal.SIGKILL)
            child.wait()


def _signal_group(child: subprocess.Popen[bytes], signum: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signum)


def die_with_supervisor() -> None:
    """Kill this child's process group when its standard input closes, as it does even if the supervisor is killed."""

    def watch() -> None:
        os.read(0, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
