"""Loading an embedding so that it reads as its makers say: their window, pooling and prompt."""

import re
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from evaluation.encoders import networks
from evaluation.encoders.base import EncoderUnavailable, unit_rows
from evaluation.encoders.repository import Repository
from evaluation.encoders.transformer import LONGEST_WINDOW, TransformerEncoder
from evaluation.threads import thread_count

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_DEFAULT_FILES = ("config.json", "tokenizer.json", "onnx/model.onnx", "onnx/model_quantized.onnx")
_DEFAULT_WINDOW = 256  # The export leaves out the file in which the original says so.
# E5's model cards ask for this before texts that are compared with each other, but their files do not.
_E5, _E5_PROMPT = re.compile(r"\be5-(small|base|large)(?!.*instruct)", re.IGNORECASE), "query: "
_PROMPT_NAMES = ("sts", "clustering", "document", "passage")

# Token vectors (texts, tokens, d) and their mask (texts, tokens) in; a vector per text out.
Pooling = Callable[[np.ndarray, np.ndarray], np.ndarray]
_POOLINGS: dict[str, Pooling] = {
    "mean": lambda tokens, mask: np.einsum("bt,btd->bd", (mask / mask.sum(axis=1)[:, None]).astype("f4"), tokens),
    "cls": lambda tokens, mask: tokens[:, 0],
    "max": lambda tokens, mask: tokens.max(axis=1, where=mask[:, :, None] > 0, initial=-np.inf),
    "lasttoken": lambda tokens, mask: tokens[np.arange(len(tokens)), mask.sum(axis=1) - 1],
}


@lru_cache(maxsize=3)
def load_encoder(name_or_folder: str = DEFAULT_ENCODER, *, int8: bool = False) -> TransformerEncoder:
    """Load an embedding from a folder, or by its Hugging Face name. A download happens once and is cached.

    ONNX exports and BERTs run on onnxruntime. Other networks, and those with further layers after their pooling, need
    the sentence-transformers extra.
    """
    name = str(name_or_folder).strip() or DEFAULT_ENCODER
    try:
        repository = Repository(name, _DEFAULT_FILES if name == DEFAULT_ENCODER else ())
        if encoder := _on_onnxruntime(repository, int8):
            return encoder
        if not int8 and find_spec("sentence_transformers"):
            return _on_sentence_transformers(repository)
    except EncoderUnavailable:
        raise
    except Exception as error:  # These libraries share no error type; several raise a bare Exception.
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")[:200]
        raise EncoderUnavailable(
            f"The embedding “{name}” could not be loaded ({cause}): check its name or folder."
        ) from error
    if int8:
        raise EncoderUnavailable(f"“{name}” is no BERT and has no 8-bit export. Use the precision float32.")
    raise EncoderUnavailable(
        f"“{name}” cannot run on onnxruntime alone: check the name, or for a sentence-transformers "
        "model run pip install 'triangle-similarity[sentence-transformers]'."
    )


def _on_onnxruntime(repository: Repository, int8: bool) -> TransformerEncoder | None:
    from tokenizers import Tokenizer, normalizers

    if (pooling := _pooling(repository)) is None or (tokenizer_file := repository.find("tokenizer.json")) is None:
        if not repository.find("modules.json"):
            raise FileNotFoundError("it has no tokenizer.json")
        return None
    exports = ["onnx/model_quantized.onnx"] if int8 else ["onnx/model.onnx", "model.onnx"]
    found = (networks.exported(repository, filename) for filename in exports)
    if (layers := next(filter(None, found), None) or networks.bert(repository, int8=int8)) is None:
        return None

    def network(ids: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (tokens := layers(ids, mask)), pooling(tokens, mask)

    config, reading = repository.read("config.json"), repository.read("sentence_bert_config.json")
    tokenizer = Tokenizer.from_file(str(tokenizer_file))
    if reading.get("do_lower_case"):
        tokenizer.normalizer = normalizers.Sequence(list(filter(None, [normalizers.Lowercase(), tokenizer.normalizer])))
    windows = [
        reading.get("max_seq_length") or repository.read("tokenizer_config.json").get("model_max_length"),
        config.get("max_position_embeddings"),
        _DEFAULT_WINDOW if repository.name == DEFAULT_ENCODER else LONGEST_WINDOW,
    ]
    details = {"window": int(min(filter(None, windows))), "pad_id": config.get("pad_token_id") or 0}
    return _encoder(repository, tokenizer, network=network, threads=thread_count(), **details)


def _pooling(repository: Repository) -> Pooling | None:
    """As the model declares it, or else the mean. None if it declares anything that is not done here."""
    if not (modules := repository.read("modules.json")):
        return _POOLINGS["mean"]
    steps = [module["type"].rpartition(".")[2] for module in modules]
    if steps[:2] != ["Transformer", "Pooling"] or steps[2:] not in ([], ["Normalize"]) or modules[0]["path"]:
        return None
    config = repository.read(f"{modules[1]['path']}/config.json")
    flags = [re.sub("^pooling_mode_|_tokens?$", "", key) for key in config if "_mode_" in key and config[key]]
    mode = str(config.get("pooling_mode") or "+".join(flags))
    if mode not in _POOLINGS or not config.get("include_prompt", True):
        return None
    return (lambda tokens, mask: unit_rows(_POOLINGS[mode](tokens, mask))) if steps[2:] else _POOLINGS[mode]


def _on_sentence_transformers(repository: Repository) -> TransformerEncoder:
    import torch
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(str(repository.folder) if repository.folder.is_dir() else repository.name).eval()

    def network(ids: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features = {"input_ids": ids, "attention_mask": mask}
        with torch.inference_mode():
            found = model({key: torch.from_numpy(value).to(model.device) for key, value in features.items()})
        return found["token_embeddings"].float().cpu().numpy(), found["sentence_embedding"].float().cpu().numpy()

    tokenizer, window = model.tokenizer, min(model.max_seq_length or LONGEST_WINDOW, LONGEST_WINDOW)
    details = {"window": window, "pad_id": tokenizer.pad_token_id or 0}
    return _encoder(repository, tokenizer.backend_tokenizer, network=network, threads=1, **details)


def _encoder(repository: Repository, tokenizer: Any, **details: Any) -> TransformerEncoder:
    tokenizer.no_padding()
    tokenizer.no_truncation()
    encoder = TransformerEncoder(name=repository.name, tokenizer=tokenizer, usual_prompt=_prompt(repository), **details)
    encoder.embed(["a"])  # A network that does not fit its tokenizer should fail here, where the cause can be named.
    return encoder


def _prompt(repository: Repository) -> str:
    config = repository.read("config_sentence_transformers.json")
    prompts = {name.lower(): text for name, text in (config.get("prompts") or {}).items()}
    declared = (prompts.get(name.lower()) for name in (config.get("default_prompt_name") or "", *_PROMPT_NAMES))
    return next(filter(None, declared), _E5_PROMPT if _E5.search(repository.name) else "")
