import pytest

from tests.processes import services
from tests.processes.installation import Site


@pytest.fixture
def deployed(tmp_path):
    with services.postgresql() as database, services.redis() as broker:
        site = Site(tmp_path, DATABASE_URL=database.url, CELERY_BROKER_URL=broker.url)
        site.database, site.broker = database, broker
        yield site


@pytest.fixture(params=["embedded", pytest.param("deployed", marks=pytest.mark.services)])
def site(request, tmp_path):
    return Site(tmp_path) if request.param == "embedded" else request.getfixturevalue("deployed")
