import itertools
import json

import pytest


@pytest.fixture
def save(tmp_path):
    """Writes bytes, text or a JSON value to a new file, whose name says nothing about the format."""
    numbers = itertools.count()

    def write(content):
        if not isinstance(content, bytes | str):
            content = json.dumps(content, ensure_ascii=False)
        path = tmp_path / f"轨迹 {next(numbers)}.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
