"""No Docker engine runs here, so the Compose file is only read."""

from pathlib import Path

import pytest
import yaml

DEPLOY = Path(__file__).parents[2] / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text(encoding="utf-8"))["services"]


@pytest.mark.parametrize("name", SERVICES)
def test_service_is_published_on_loopback_and_mounts_files_that_parse(name):
    assert {port.split(":")[0] for port in SERVICES[name]["ports"]} == {"127.0.0.1"}
    for volume in SERVICES[name]["volumes"]:
        assert isinstance(yaml.safe_load((DEPLOY / volume.split(":")[0]).read_text(encoding="utf-8")), dict)


@pytest.mark.parametrize("name", ["collector", "jaeger"])
def test_every_variable_that_compose_sets_is_read_by_the_config(name):
    config = (DEPLOY / SERVICES[name]["volumes"][0].split(":")[0]).read_text(encoding="utf-8")
    assert [variable for variable in SERVICES[name]["environment"] if f"${{env:{variable}:-" not in config] == []
