from contextlib import contextmanager

import pytest

from triangle_app.files.options import Ambiguity


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file of this name, and return its path."""

    def save(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def asks():
    """Expect a question about an option, whose first choices are these."""

    @contextmanager
    def expect(option, *values):
        with pytest.raises(Ambiguity) as asked:
            yield asked
        assert asked.value.option == option
        assert tuple(choice.value for choice in asked.value.choices[: len(values)]) == values
        assert "--" not in str(asked.value)

    return expect
