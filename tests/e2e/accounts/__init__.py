"""A Django project that caches its models, for the probe's comparer to judge."""

import os
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
COMPARER = f"{sys.executable} {FOLDER.parents[2]}/examples/django/comparer.py accounts.models.load"


def environment(database, servers):
    return os.environ | {
        "PYTHONPATH": str(FOLDER.parent),
        "DJANGO_SETTINGS_MODULE": "accounts.settings",
        "ACCOUNTS_DATABASE_PORT": str(database.tool_port),
        "ACCOUNTS_SERVERS": " ".join(server.address for server in servers),
    }


def call(function, variables):
    """Runs a function of models.py, in a process of its own."""
    program = f"import django; django.setup(); from accounts import models; models.{function}()"
    subprocess.run([sys.executable, "-c", program], env=variables, check=True)
