from contextlib import ExitStack

import pytest

from tests.service.services import Service


@pytest.fixture
def start():
    with ExitStack() as stack:

        def started(**options):
            service = Service(**options)
            stack.callback(service.kill)
            return service

        yield started
