"""Vectors for some 38,000 English and Chinese words, by which what is learned of one word carries over to its like.

They come from paraphrase-multilingual-MiniLM-L12-v2 (Reimers and Gurevych, 2019), and the English words from the
vocabulary of bert-base-uncased (Devlin et al., 2019). Both are under Apache-2.0. Only the fit needs them.
"""

import os
import re
from pathlib import Path

import numpy as np

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "otel-evidence" / "word-vectors.npz"


def load() -> tuple[list[str], np.ndarray]:
    """Each language's words from the commonest to the rarest, and their vectors. The first call takes some minutes."""
    if not CACHE.exists():
        _make()
    saved = np.load(CACHE)
    return saved["words"].tolist(), saved["vectors"]


def _make() -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from sentence_transformers import SentenceTransformer
    from transformers import AutoTokenizer

    model = SentenceTransformer("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    english = _words(AutoTokenizer.from_pretrained("google-bert/bert-base-uncased").get_vocab(), "[a-z]{3,}")
    words = english + _words(model.tokenizer.get_vocab(), "▁?[\u4e00-\u9fff]{2,4}")
    CACHE.parent.mkdir(parents=True, exist_ok=True)
    np.savez(CACHE, words=words, vectors=model.encode(words, batch_size=256))


def _words(vocabulary: dict[str, int], form: str) -> list[str]:
    ranked = sorted(vocabulary, key=vocabulary.__getitem__)
    return list(dict.fromkeys(word.lstrip("▁") for word in ranked if re.fullmatch(form, word)))
