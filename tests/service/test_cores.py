"""How many children a service has by default."""

import os

import pytest

from otel_evidence._service.cores import default_children
from otel_evidence._service.limits import MIB

V1 = "4:memory:/docker/a1\n3:cpu,cpuacct:/docker/a1\n1:name=systemd:/docker/a1\n"


def v1(quota):
    return {"cpu,cpuacct/cpu.cfs_quota_us": f"{quota}\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("cores", "mib", "groups", "files", "expected"),
    [
        pytest.param(1, 512, None, {}, 0, id="one core"),
        pytest.param(2, 512, None, {}, 2, id="two cores"),
        pytest.param(64, 4096, None, {}, 4, id="many cores"),
        pytest.param(64, 256, None, {}, 2, id="less memory"),
        pytest.param(64, 100, None, {}, 0, id="little memory"),
        pytest.param(64, 512, "0::/\n", {"cpu.max": "max 100000\n"}, 4, id="no quota"),
        pytest.param(64, 512, "0::/\n", {"cpu.max": "50000 100000\n"}, 0, id="half a core"),
        pytest.param(64, 512, "0::/\n", {"cpu.max": "300000 100000\n"}, 3, id="container"),
        pytest.param(64, 512, "0::/a.slice/b.service\n", {"a.slice/cpu.max": "200000 100000\n"}, 2, id="systemd"),
        pytest.param(64, 512, V1, v1(200000), 2, id="version 1"),
        pytest.param(64, 512, V1, v1(-1), 4, id="version 1 without a quota"),
    ],
)
def test_the_default_fits_the_cores_the_quota_and_the_memory(
    monkeypatch, tmp_path, cores, mib, groups, files, expected
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert default_children(mib * MIB, tmp_path) == expected
