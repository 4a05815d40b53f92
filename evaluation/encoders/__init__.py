"""Pretrained text embeddings, run on this machine or by a service."""

from evaluation.encoders.base import Encoder, EncoderUnavailable, TokenVectors, unit_rows
from evaluation.encoders.loading import DEFAULT_ENCODER, MULTILINGUAL_ENCODER, load_encoder

__all__ = [
    "DEFAULT_ENCODER",
    "MULTILINGUAL_ENCODER",
    "Encoder",
    "EncoderUnavailable",
    "TokenVectors",
    "load_encoder",
    "unit_rows",
]
