"""This module defines the Celery application. `celery -A labeling worker -Q files,models` starts a worker."""

import os

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "labeling.settings")

app = Celery("weaksup", include=["labeling.jobs.worker"])
# Messages are acknowledged early, as by default: the Job row, not the broker, makes a job survive its worker.
app.conf.update(
    broker_url=settings.CELERY_BROKER_URL or None,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_ignore_result=True,
    task_queues={"files": {}, "models": {}},
    task_default_queue="files",
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=1,
)
if settings.EMBEDDED_BROKER:
    app.conf.broker_transport = "labeling.broker:EmbeddedTransport"
