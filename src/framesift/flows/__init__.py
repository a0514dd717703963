"""Prefect flows over the tasks."""

import os

# Prefect reports usage as it is imported, unless this is set first.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
