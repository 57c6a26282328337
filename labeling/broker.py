"""The broker that needs no server: kombu's SQLAlchemy transport on a SQLite file of its own."""

from typing import Any

import sqlalchemy
from django.conf import settings
from kombu.transport.sqlalchemy import Channel, Transport


class EmbeddedChannel(Channel):
    def _engine_from_config(self) -> Any:
        # From the path itself, since kombu would take a "?" or "#" in a folder's name for part of a URL.
        address = sqlalchemy.URL.create("sqlite", database=str(settings.EMBEDDED_BROKER))
        return sqlalchemy.create_engine(address, connect_args={"timeout": 30}, poolclass=sqlalchemy.NullPool)


class EmbeddedTransport(Transport):
    Channel = EmbeddedChannel
    # The transport rejects this as an option.
    polling_interval = 0.2
