"""The pytest plugin. pytest loads it in every test suite, so it imports the rest only when the fixture is used."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from otel_evidence.testing import Evidence


@pytest.fixture
def evidence() -> "Iterator[Evidence]":
    """The verdicts on the agent runs of this test. End the test with `evidence.assert_supported()`."""
    from otel_evidence.testing import Evidence

    with Evidence() as recording:
        yield recording
