import os

import pytest
from hypothesis import settings

from tests import toy

# Tiny models gain nothing from threads, and the tests run side by side.
os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes minutes, and is left to `make test-all`")


def pytest_collection_modifyitems(items):
    """The long tests go first, so that the short ones are left to even out the workers' shares."""
    items.sort(key=lambda item: item.path.parent.name != "processes")


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return toy.build_encoder(tmp_path_factory.mktemp("tiny-encoder"))


@pytest.fixture(scope="session")
def seed_folder(encoder, tmp_path_factory):
    """A saved tagger that has learned the toy gold."""
    from weaksup.tagger_specs import tagger_class
    from weaksup.training.material import Material
    from weaksup.training.recipes import train_seed
    from weaksup.training.trainer import Trainer

    trainer, material = Trainer(dev=toy.gold()), Material(toy.gold())
    tagger = tagger_class("transformer").create(material.labels, encoder=encoder)
    train_seed(tagger, material, trainer)
    folder = tmp_path_factory.mktemp("seed-model")
    tagger.save(folder)
    return folder


@pytest.fixture
def tagger(seed_folder):
    from weaksup.taggers import load_tagger

    return load_tagger(seed_folder)


@pytest.fixture
def file(tmp_path):
    def write(content, name="file"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return write
