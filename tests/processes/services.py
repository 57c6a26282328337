"""A private PostgreSQL, Redis and S3 server, on loopback ports and in throwaway folders."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager

import boto3
import pytest

_ports_given = set()


def program(*names, search=()):
    path = os.pathsep.join([*search, os.environ["PATH"]])
    if found := next(filter(None, (shutil.which(name, path=path) for name in names)), None):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")


def wait_until(condition, seconds=90, pause=0.2):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return result


def free_port():
    """Never the same one twice: the system offers a port again for as long as nothing listens on it."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Service:
    def __init__(self, url, start, stop):
        self.url, self.start, self.stop = url, start, stop

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()

    def restart(self):
        """As after a crash."""
        self.stop()
        time.sleep(3)
        self.start()


@contextmanager
def postgresql():
    debian = sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)
    initdb, control, port = program("initdb", search=debian), program("pg_ctl", search=debian), free_port()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(*command):
            subprocess.run(
                [*command, "-D", f"{folder}/data"], user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL
            )

        run(initdb, "--auth=trust", "--username=weaksup", "--encoding=UTF8", "--locale=C", "--no-sync")

        def start():
            run(control, "start", "--log=log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -c fsync=off")

        def stop():
            if os.path.exists(f"{folder}/data/postmaster.pid"):
                run(control, "stop", "--mode=immediate")

        with Service(f"postgresql://weaksup@127.0.0.1:{port}/postgres", start, stop) as service:
            yield service


def _listening(url, port, command, **options):
    processes = []

    def start():
        processes.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options))
        wait_until(lambda: is_listening(port))

    def stop():
        processes[-1].kill()
        processes[-1].wait()

    return Service(url, start, stop)


def redis():
    port = free_port()
    command = [program("redis-server", "valkey-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    return _listening(f"redis://127.0.0.1:{port}/0", port, command)


@contextmanager
def s3():
    """Yields the settings for a bucket on SeaweedFS."""
    names = ("master.port", "volume.port", "filer.port", "s3.port")
    ports = {name + suffix: free_port() for name in names for suffix in ("", ".grpc")}
    url = f"http://127.0.0.1:{ports['s3.port']}"
    keys = {"AWS_ACCESS_KEY_ID": "weaksup", "AWS_SECRET_ACCESS_KEY": "for tests"}
    with tempfile.TemporaryDirectory() as folder:
        command = [program("weed"), "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={folder}"]
        command += [
            "-master.volumeSizeLimitMB=64",
            "-volume.max=32",
            "-master.telemetry=false",
            "-s3.port.iceberg=0",
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        with _listening(url, ports["s3.port"], command, cwd=folder, env=os.environ | keys):
            client = boto3.client(
                "s3", "us-east-1", endpoint_url=url, **{name.lower(): key for name, key in keys.items()}
            )
            client.create_bucket(Bucket="weaksup")
            yield keys | {
                "AWS_ENDPOINT_URL": url,
                "AWS_DEFAULT_REGION": "us-east-1",
                "WEAKSUP_FILES_URL": "s3://weaksup/one",
            }
