"""This module is the broker that needs no server: kombu's SQLAlchemy transport on its own SQLite file."""

from typing import Any

import sqlalchemy
from django.conf import settings
from kombu.transport.sqlalchemy import Channel, Transport


class EmbeddedChannel(Channel):
    def _engine_from_config(self) -> Any:
        # Build the URL from the path, since kombu would take a "?" or "#" in a folder's name for part of a URL.
        url = sqlalchemy.URL.create("sqlite", database=str(settings.EMBEDDED_BROKER))
        return sqlalchemy.create_engine(url, connect_args={"timeout": 30}, poolclass=sqlalchemy.NullPool)


class EmbeddedTransport(Transport):
    Channel = EmbeddedChannel
    # This is set on the class because the transport rejects it as an option.
    polling_interval = 0.2
