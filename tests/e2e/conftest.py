import pytest

from tests.e2e import servers


@pytest.fixture(scope="session")
def jaeger():
    with servers.jaeger() as server:
        yield server


@pytest.fixture(scope="session")
def collector(jaeger):
    """Our collector-config.yaml, in front of Jaeger."""
    with servers.collector(env={"JAEGER_OTLP_URL": jaeger.otlp_url}) as server:
        yield server
