import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

FILE = Path(__file__).parents[2] / "deploy/compose.yaml"


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")
def test_the_file_is_valid_asks_for_a_password_and_keeps_to_loopback(tmp_path):
    def config(**variables):
        command = ["docker-compose", "-f", FILE, "config", "--format=json"]
        env = {"PATH": os.environ["PATH"], "INBOX": str(tmp_path), **variables}
        return subprocess.run(command, env=env, capture_output=True, text=True)

    assert "set PREFECT_AUTH" in config().stderr
    services = json.loads(config(PREFECT_AUTH="a:b").stdout)["services"].values()
    assert [port["host_ip"] for s in services for port in s.get("ports", [])] == ["127.0.0.1"]
