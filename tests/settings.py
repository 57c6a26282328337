"""The product's settings on a throwaway data folder, whatever the developer's environment names."""

import atexit
import os
import shutil
import tempfile

os.environ["WEAKSUP_HOME"] = tempfile.mkdtemp(prefix="weaksup-tests-")
atexit.register(shutil.rmtree, os.environ["WEAKSUP_HOME"], ignore_errors=True)
for name in ("DATABASE_URL", "CELERY_BROKER_URL", "WEAKSUP_URL", "WEAKSUP_FILES_URL", "WEAKSUP_PREDICTOR_URL"):
    os.environ.pop(name, None)
os.environ.pop("WEAKSUP_LLM_URL", None)  # or a test could run up a real bill
if "WEAKSUP_TEST_DATABASE_URL" in os.environ:
    os.environ["DATABASE_URL"] = os.environ["WEAKSUP_TEST_DATABASE_URL"]

from labeling.settings import *  # noqa: E402, F403
from labeling.settings import DATABASES, WEAKSUP_HOME  # noqa: E402

if "DATABASE_URL" not in os.environ:
    # A file, as in use: SQLite's shared in-memory database locks differently.
    DATABASES["default"]["TEST"] = {"NAME": str(WEAKSUP_HOME / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
