import pytest

from evaluation.encoders import EncoderUnavailable, load_encoder


@pytest.fixture(scope="session")
def default_encoder():
    try:
        return load_encoder()
    except EncoderUnavailable as refusal:
        pytest.skip(str(refusal))
