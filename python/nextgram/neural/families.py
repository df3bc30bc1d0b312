"""The pretrained families: how their configurations and weight names translate to ours."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nextgram import _core
from nextgram.neural.batch import Floats
from nextgram.neural.config import Config
from nextgram.neural.gradients import Weights
from nextgram.neural.workers import Workers

Settings = Mapping[str, Any]
Read = Callable[[str], Floats]

_ACTIVATIONS = {"gelu_new": "gelu_tanh", "gelu_fast": "gelu_tanh", "gelu_pytorch_tanh": "gelu_tanh"}


@dataclass(frozen=True)
class Family:
    config: Callable[[Settings], Config]
    weights: Callable[[Config, Read], Weights]
    prefix: str
    """What some checkpoints put before the names of the weights."""
    required: Settings
    """Variations that our blocks do not have must be left at these values."""


def _activation(name: str) -> str:
    return _ACTIVATIONS.get(name, name)


def _layers(read: Read, names: Mapping[str, str], ours: str = "", theirs: str = "") -> Weights:
    """The weight and the bias of each layer in a table from our name to theirs."""
    return {
        f"{ours}{our_name}.{part}": read(f"{theirs}{their_name}.{part}")
        for our_name, their_name in names.items()
        for part in ("weight", "bias")
    }


def _gpt2_config(settings: Settings) -> Config:
    return Config(
        "transformer",
        settings["vocab_size"],
        dim=settings["n_embd"],
        hidden=settings.get("n_inner") or 4 * settings["n_embd"],
        layers=settings["n_layer"],
        heads=settings["n_head"],
        context=settings["n_positions"],
        activation=_activation(settings.get("activation_function", "gelu_new")),
        epsilon=settings.get("layer_norm_epsilon", 1e-5),
        tied=settings.get("tie_word_embeddings", True),
    )


def _gpt2_weights(config: Config, read: Read) -> Weights:
    def read_transposed(name: str) -> Floats:
        stored = read(name)  # GPT-2 stores its matrices as (inputs, outputs)
        if stored.ndim != 2:
            return stored
        _core.transpose(stored, weight := np.empty(stored.shape[::-1], np.float32))
        return weight

    def read_block(layer: int, threads: int) -> Weights:
        return _layers(read_transposed, block, f"layers.{layer}.", f"h.{layer}.")

    block = {
        "attention_norm": "ln_1",
        "attention.qkv": "attn.c_attn",
        "attention.out": "attn.c_proj",
        "mlp_norm": "ln_2",
        "mlp.expand": "mlp.c_fc",
        "mlp.contract": "mlp.c_proj",
    }
    weights = {"embeddings": read("wte.weight"), "positions": read("wpe.weight")}
    with Workers(_core.engine_threads()) as workers:
        for block_weights in workers.map(read_block, range(config.layers)):
            weights |= block_weights
    weights |= _layers(read, {"norm": "ln_f"})
    weights["output.bias"] = np.zeros(len(weights["embeddings"]), np.float32)
    if not config.tied:
        weights["output.weight"] = read("lm_head.weight")
    return weights


def _encoder_weights(
    config: Config,
    read: Read,
    outer: Mapping[str, str],
    block_name: str,
    block: Mapping[str, str],
    qkv: tuple[str, str, str],
) -> Weights:
    weights = _layers(read, {"norm": "embeddings.LayerNorm", **outer})
    weights["embeddings"] = read("embeddings.word_embeddings.weight")
    weights["positions"] = read("embeddings.position_embeddings.weight")
    for layer in range(config.layers):
        ours, theirs = f"layers.{layer}.", f"{block_name}.{layer}."
        weights |= _layers(read, block, ours, theirs)
        for part in ("weight", "bias"):
            thirds = [read(f"{theirs}{name}.{part}") for name in qkv]
            weights[f"{ours}attention.qkv.{part}"] = np.concatenate(thirds)
    return weights


def _bert_config(settings: Settings) -> Config:
    return Config(
        "masked",
        settings["vocab_size"],
        dim=settings["hidden_size"],
        hidden=settings["intermediate_size"],
        layers=settings["num_hidden_layers"],
        heads=settings["num_attention_heads"],
        context=settings["max_position_embeddings"],
        activation=_activation(settings.get("hidden_act", "gelu")),
        epsilon=settings.get("layer_norm_eps", 1e-12),
    )


def _bert_weights(config: Config, read: Read) -> Weights:
    transform = "cls.predictions.transform"
    weights = _encoder_weights(
        config,
        read,
        {"read_out": f"{transform}.dense", "read_out.norm": f"{transform}.LayerNorm"},
        "encoder.layer",
        {
            "attention.out": "attention.output.dense",
            "attention_norm": "attention.output.LayerNorm",
            "mlp.expand": "intermediate.dense",
            "mlp.contract": "output.dense",
            "mlp_norm": "output.LayerNorm",
        },
        ("attention.self.query", "attention.self.key", "attention.self.value"),
    )
    # A text is always the first segment.
    weights["positions"] = weights["positions"] + read("embeddings.token_type_embeddings.weight")[0]
    return weights | {"output.bias": read("cls.predictions.bias")}


def _distilbert_config(settings: Settings) -> Config:
    return Config(
        "masked",
        settings["vocab_size"],
        dim=settings["dim"],
        hidden=settings["hidden_dim"],
        layers=settings["n_layers"],
        heads=settings["n_heads"],
        context=settings["max_position_embeddings"],
        activation=_activation(settings.get("activation", "gelu")),
        epsilon=1e-12,
    )


def _distilbert_weights(config: Config, read: Read) -> Weights:
    weights = _encoder_weights(
        config,
        read,
        {"read_out": "vocab_transform", "read_out.norm": "vocab_layer_norm"},
        "transformer.layer",
        {
            "attention.out": "attention.out_lin",
            "attention_norm": "sa_layer_norm",
            "mlp.expand": "ffn.lin1",
            "mlp.contract": "ffn.lin2",
            "mlp_norm": "output_layer_norm",
        },
        ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    )
    return weights | {"output.bias": read("vocab_projector.bias")}


FAMILIES = {
    "gpt2": Family(
        _gpt2_config,
        _gpt2_weights,
        "transformer.",
        {"scale_attn_weights": True, "scale_attn_by_inverse_layer_idx": False},
    ),
    "bert": Family(
        _bert_config,
        _bert_weights,
        "bert.",
        {"position_embedding_type": "absolute", "is_decoder": False, "tie_word_embeddings": True},
    ),
    "distilbert": Family(
        _distilbert_config, _distilbert_weights, "distilbert.", {"tie_word_embeddings": True}
    ),
}
