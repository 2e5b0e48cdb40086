"""Runs a BERT sentence encoder as int8 on CTranslate2, straight from its safetensors and without PyTorch."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2.specs import common_spec, transformer_spec
from safetensors.numpy import load_file
from tokenizers import Tokenizer, Truncation

from taxond_core.encoder.casing import Casing
from taxond_core.kernel import Array

# How much of a page is read. Time grows with it, and accuracy hardly does.
TOKENS = 96
# About this many tokens at once keep the activations in the processor's cache.
_BATCH_TOKENS = 768


class Network:
    """A text's vector is the same in any company: each token is quantised by itself, and no batch is padded."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_text())
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError(f"it is of the type {config.get('model_type')}, and only BERT models with GELU can be run")
        pooling = folder / "1_Pooling" / "config.json"
        self._first_token_only = pooling.exists() and json.loads(pooling.read_text()).get("pooling_mode_cls_token")
        self.dimensions: int = config["hidden_size"]
        source = Tokenizer.from_file(folder / "tokenizer.json")
        source.padding, source.truncation = None, Truncation(max_length=min(TOKENS, config["max_position_embeddings"]))
        self._tokenizer = source.compile()
        self._casing = Casing(self._tokenizer, source) if Casing.matters_to(self._tokenizer) else None
        with tempfile.TemporaryDirectory() as converted:
            _convert(config, folder / "model.safetensors").save(converted)
            self._model = ctranslate2.Encoder(converted, compute_type="int8", intra_threads=1)

    def encode(self, texts: Sequence[str]) -> Array:
        """A unit vector for each text, which is in small letters."""
        if self._casing:
            texts = [self._casing.restore(text, TOKENS) for text in texts]
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        lengths = np.array([len(row) for row in tokens], int)
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for length in np.unique(lengths[lengths > 0]):
            rows = np.flatnonzero(lengths == length)
            for batch in np.array_split(rows, -(-len(rows) * length // _BATCH_TOKENS)):
                states = np.asarray(self._model.forward_batch([tokens[row] for row in batch]).last_hidden_state)
                vectors[batch] = states[:, 0] if self._first_token_only else states.mean(axis=1)
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9))


def _convert(config: dict[str, Any], file: Path) -> Any:
    weights = {name.removeprefix("bert."): np.asarray(array, np.float32) for name, array in load_file(file).items()}

    def norm(part: Any, key: str) -> None:
        part.gamma, part.beta = weights[f"{key}.LayerNorm.weight"], weights[f"{key}.LayerNorm.bias"]

    def linear(part: Any, *keys: str) -> None:
        part.weight = np.concatenate([weights[f"{key}.weight"] for key in keys])
        part.bias = np.concatenate([weights[f"{key}.bias"] for key in keys])

    bert = transformer_spec.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=common_spec.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=common_spec.EmbeddingsMerge.ADD,
    )
    bert.scale_embeddings = False
    bert.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    bert.embeddings[1].weight = weights["embeddings.token_type_embeddings.weight"]
    bert.position_encodings.encodings = weights["embeddings.position_embeddings.weight"]
    norm(bert.layernorm_embedding, "embeddings")
    for number, layer in enumerate(bert.layer):
        at, attention = f"encoder.layer.{number}", layer.self_attention
        linear(attention.linear[0], *[f"{at}.attention.self.{kind}" for kind in ("query", "key", "value")])
        linear(attention.linear[1], f"{at}.attention.output.dense")
        norm(attention.layer_norm, f"{at}.attention.output")
        linear(layer.ffn.linear_0, f"{at}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{at}.output.dense")
        norm(layer.ffn.layer_norm, f"{at}.output")

    model = transformer_spec.TransformerEncoderModelSpec(bert)
    # Tokens are passed by number, so their spellings do not matter.
    model.register_vocabulary([str(number) for number in range(len(bert.embeddings[0].weight))])
    model.config.layer_norm_epsilon, model.config.unk_token = config["layer_norm_eps"], "0"
    model.validate()
    model.optimize("int8")
    return model
