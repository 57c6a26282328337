import ipaddress
import socket
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from filelock import FileLock, Timeout

from labeling.jobs.command import WeaksupCommand
from labeling.jobs.kinds import QUEUES
from labeling.jobs.models import Job, JobState, Worker
from labeling.projects.links import first_account_path
from labeling.server.supervisor import Service, Supervisor
from weaksup.errors import WeaksupError


class Command(WeaksupCommand):
    help = "Run the web server, the workers and the predictor, until Ctrl+C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s, this machine only")
        parser.add_argument("--port", type=int, default=8000, help="default: %(default)s; 0 takes any free port")

    def prepare(self, options: dict[str, Any]) -> None:
        """Do a subclass's setup, after the port is bound and before anything is served."""

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        try:
            with FileLock(settings.WEAKSUP_HOME / "serve.lock", timeout=0), _listen(host, port) as web:
                _reset_embedded_broker()
                self.prepare(options)
                self._serve(web, _site_url(web))
        except Timeout:
            raise WeaksupError(f"A server is already running on the data in {settings.WEAKSUP_HOME}.") from None

    def _serve(self, web: socket.socket, site_url: str) -> None:
        with _listen("127.0.0.1", 0) as predictor:
            services = {
                "web server": Service(["web", str(web.fileno())], [web.fileno()]),
                "predictor": Service(["predictor", str(predictor.fileno())], [predictor.fileno()]),
                **{f"{queue} worker": Service(["worker", queue]) for queue in QUEUES},
            }
            environment = {"WEAKSUP_PREDICTOR_URL": f"http://127.0.0.1:{predictor.getsockname()[1]}"}
            if not _listens_on_all_interfaces(web):
                environment["WEAKSUP_URL"] = site_url
            elif not settings.WEAKSUP_URL:
                self.stderr.write("Other machines are refused until WEAKSUP_URL is the address that they use.")
            self.stdout.write(f"Weaksup keeps its data in {settings.WEAKSUP_HOME}. Ctrl+C stops it.\n\n")
            if setup_path := first_account_path():
                self.stdout.write(f"  Create the first account (this link works once):\n  {site_url}{setup_path}\n\n")
            else:
                self.stdout.write(f"  Sign in at {site_url}/\n\n")
            self.stdout.flush()
            Supervisor(services, environment).run()
        Worker.objects.filter(name__in=[f"{queue}@{socket.gethostname()}" for queue in QUEUES]).delete()


def _listen(host: str, port: int) -> socket.socket:
    """Bind a socket for a child to inherit, so a busy port is reported at once and a restart drops no connection."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", str(error)).partition(" (while")[0]
        raise WeaksupError(
            f"Cannot listen on {host} port {port}: {cause}. Choose another with --host or --port."
        ) from None


def _listens_on_all_interfaces(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_unspecified


def _site_url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    if settings.WEAKSUP_URL:
        return str(settings.WEAKSUP_URL)
    if _listens_on_all_interfaces(listener):
        return f"http://localhost:{port}"
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def _reset_embedded_broker() -> None:
    """Delete the broker's file, which only ever grows. Queued jobs are sent again from their rows."""
    if settings.EMBEDDED_BROKER:
        from labeling.celery import app

        settings.EMBEDDED_BROKER.unlink(missing_ok=True)
        Job.objects.filter(state=JobState.QUEUED).update(sent_at=None, sends=0)
        # Two workers that declare one queue at the same moment would collide.
        with app.connection_for_write() as broker:
            for queue in QUEUES:
                app.amqp.queues[queue](broker.default_channel).declare()
