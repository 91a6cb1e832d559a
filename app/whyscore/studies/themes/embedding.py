"""Rules as unit vectors, from a small sentence model on onnxruntime, cached in the database."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby

import numpy as np
from more_itertools import chunked
from numpy.typing import NDArray

from whyscore.errors import StoppedError
from whyscore.log import log, style
from whyscore.store.database import Database
from whyscore.studies.themes import queries

MODEL, WEIGHTS = "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"
_WIDTH, _MOST_TOKENS, _BATCH, _CHUNK = 384, 128, 32, 2048

Vectors = NDArray[np.float32]


def embed(database: Database, texts: Sequence[str]) -> Vectors:
    from tqdm import tqdm

    keys = [hashlib.sha256(f"{MODEL} {WEIGHTS} {text}".encode()).digest()[:16] for text in texts]
    vectors, missing = np.empty((len(texts), _WIDTH), np.float32), []
    with database.read() as connection:
        for chunk in chunked(range(len(texts)), _CHUNK):
            known = queries.load_embeddings(connection, [keys[n] for n in chunk])
            for n in chunk:
                if keys[n] in known:
                    vectors[n] = np.frombuffer(known[keys[n]], "<f2")
                else:
                    missing.append(n)
    if not missing:
        return vectors

    encode = _load()
    missing.sort(key=lambda n: len(texts[n]))
    pace = {"mininterval": 0.2 if sys.stderr.isatty() else 10, "disable": style.quiet or style.json}
    with tqdm(desc="Embedding", total=len(missing), unit=" texts", **pace) as bar:
        for chunk in chunked(missing, _CHUNK):
            # Rounded before use, so that a second run, from the cache, finds the same themes.
            vectors[chunk] = made = encode([texts[n] for n in chunk]).astype("<f2")
            with database.write() as connection:
                queries.save_embeddings(
                    connection, [(keys[n], v.tobytes()) for n, v in zip(chunk, made, strict=True)]
                )
            bar.update(len(chunk))
    return vectors


@cache
def _load() -> Callable[[list[str]], Vectors]:
    import onnxruntime
    from huggingface_hub import errors, hf_hub_download
    from tokenizers import Tokenizer

    log.info("embedding", message=f"Loading {MODEL}, a download of 23 MB the first time.")
    try:
        weights, vocabulary = (hf_hub_download(MODEL, name) for name in (WEIGHTS, "tokenizer.json"))
    except (OSError, errors.HTTPError) as error:  # type: ignore[attr-defined]
        raise StoppedError(f"Could not download {MODEL} from Hugging Face: {error}") from error
    tokenizer = Tokenizer.from_file(vocabulary)
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])

    def encode(texts: list[str]) -> Vectors:
        tokens = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
        vectors = np.empty((len(texts), _WIDTH), np.float32)
        # Batches of one length need no padding.
        by_length = sorted(range(len(texts)), key=lambda n: len(tokens[n]))
        for _, same in groupby(by_length, key=lambda n: len(tokens[n])):
            for batch in chunked(same, _BATCH):
                ids = np.array([tokens[n] for n in batch], np.int64)
                inputs = {
                    "input_ids": ids,
                    "attention_mask": np.ones_like(ids),
                    "token_type_ids": np.zeros_like(ids),
                }
                vectors[batch] = session.run(None, inputs)[0].mean(axis=1)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors

    return encode
