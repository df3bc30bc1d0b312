"""Pretrained models. The expected figures are those of `transformers` 5.27 in float32."""

import json
import math
import re

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file

import nextgram as ng

TEXT = "The proctor’s clock stopped."
END = 2


@pytest.fixture(scope="module")
def gpt2():
    return ng.neural.from_pretrained("distilbert/distilgpt2")


def test_distilgpt2_gives_the_log_probabilities_of_transformers(gpt2):
    expected = [-4.5454, -8.8349, -7.6656, -4.6055, -0.7711, -0.0969, -10.0462, -6.0155, -2.5403]
    scores = gpt2.score_tokens(TEXT)
    np.testing.assert_allclose(scores.log10_probs * math.log(10), [*expected, -3.472], atol=1e-3)
    made = gpt2.generate("The students opened their", max_tokens=8, top_k=1)
    assert made.strip() == "doors to the students and the students were"
    assert gpt2.next_probs(TEXT).sum() == pytest.approx(1, abs=1e-5)
    assert "ĠTuesday" in dict(gpt2.neighbors("Monday"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "google-bert/bert-base-uncased",
            [-0.0071, -10.3749, -27.9224, -7.8026, -8.2791, -3.7415, -0.0176],
        ),
        (
            "distilbert/distilbert-base-uncased",
            [-2.8756, -9.9184, -4.7827, -0.0186, -6.0677, -5.0834, -0.2561],
        ),
    ],
)
def test_bert_gives_the_log_probabilities_of_transformers(name, expected):
    bert = ng.neural.from_pretrained(name)
    scores = bert.score_tokens(TEXT).log10_probs * math.log(10)
    np.testing.assert_allclose(scores, [*expected, 0], atol=1e-3)
    guesses = dict(bert.fill_mask(TEXT.replace("stopped", "[MASK]"), k=50))
    assert math.log(guesses["stopped"]) == pytest.approx(expected[-2], abs=1e-3)


def test_gpt2_refuses_tokens_that_it_lacks(gpt2):
    for call in (lambda: gpt2.score(["The", "proctor"]), lambda: gpt2.advance(gpt2.start(), " a")):
        with pytest.raises(ng.InputError, match="as one str"):
            call()


def test_the_word_boundary_correction_follows_its_equation(gpt2):
    words = ["The", " proctor's", " clock", " stopped."]
    begins_word = np.array([token.startswith("Ġ") for token in gpt2.vocab])

    def share(context, tokens):
        probs = gpt2.next_probs(context)
        return math.log10(probs[tokens].sum() + probs[END])

    prefixes = ["".join(words[:count]) for count in range(len(words) + 1)]
    plain = np.diff([gpt2.score(prefix, eos=False) for prefix in prefixes])
    after = [share(prefix, begins_word) for prefix in prefixes[1:]]
    first = share("", ~begins_word & (np.arange(len(begins_word)) != END))
    corrected = plain + after - np.array([first, *after[:-1]])
    assert np.abs(corrected - plain).max() > 0.05

    text = prefixes[-1]
    np.testing.assert_allclose(gpt2.score_words(text).log10_probs[:-1], corrected, atol=1e-4)
    np.testing.assert_allclose(gpt2.score_words(text, eos=False).log10_probs, corrected, atol=1e-4)
    uncorrected = gpt2.score_words(text, boundary_correction=False)
    np.testing.assert_allclose(uncorrected.log10_probs[:-1], plain, atol=1e-4)
    assert gpt2.score_words(text).total == pytest.approx(uncorrected.total - first, abs=1e-4)


@pytest.fixture
def write_folder(tmp_path):
    """Writes a one-layer GPT-2 with the real tokenizer, and returns its folder."""
    tokenizer = hf_hub_download("distilbert/distilgpt2", "tokenizer.json")
    (tmp_path / "tokenizer.json").symlink_to(tokenizer)
    matrices = {"attn.c_attn": (4, 12), "attn.c_proj": (4, 4), "mlp.c_fc": (4, 16)}
    layers = {f"h.0.{name}": shape for name, shape in {**matrices, "mlp.c_proj": (16, 4)}.items()}
    shapes = {"wte.weight": (50304, 4), "wpe.weight": (8, 4)}
    for name, shape in {**layers, "h.0.ln_1": (4,), "h.0.ln_2": (4,), "ln_f": (4,)}.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    random = np.random.default_rng(0)
    weights = {name: random.normal(size=shape).astype(np.float16) for name, shape in shapes.items()}
    config = {"vocab_size": 50304, "n_embd": 4, "n_layer": 1, "n_head": 2, "n_positions": 8}

    def write(sharded=False, **settings):
        (tmp_path / "config.json").write_text(
            json.dumps({"model_type": "gpt2"} | config | settings)
        )
        files = {
            name: f"{len(name) % 2}.safetensors" if sharded else "model.safetensors"
            for name in weights
        }
        for file in set(files.values()):
            save_file({n: w for n, w in weights.items() if files[n] == file}, tmp_path / file)
        if sharded:
            (tmp_path / "model.safetensors.index.json").write_text(
                json.dumps({"weight_map": files})
            )
        return tmp_path

    return write


def test_a_folder_loads_trains_and_saves(write_folder, tmp_path):
    sharded = ng.neural.from_pretrained(write_folder(sharded=True))
    net = ng.load(write_folder())
    assert net.score(TEXT) == sharded.score(TEXT)
    assert net.next_probs("The").sum() == pytest.approx(1, abs=1e-5)
    tuned = ng.neural.train([TEXT], init=net, max_steps=10, learning_rate=0.1)
    assert tuned.score(TEXT) > net.score(TEXT) + 10
    tuned.save(tmp_path / "tuned")
    assert ng.load(tmp_path / "tuned").score_words(TEXT).total == tuned.score_words(TEXT).total


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "llama"}, "'llama', is not supported; nextgram loads gpt2, bert"),
        ({"scale_attn_by_inverse_layer_idx": True}, "scale_attn_by_inverse_layer_idx=True"),
        ({"activation_function": "silu"}, "activation must be one of"),
        ({"n_layer": 2}, "it has no h.1.ln_1.weight"),
        ({"n_embd": 6}, "embeddings should be float32 of shape"),
        ({"n_head": None}, "config.json cannot be used"),
    ],
)
def test_what_is_not_supported_gets_a_clear_error(write_folder, settings, message):
    with pytest.raises(ng.FormatError, match=re.escape(message)):
        ng.neural.from_pretrained(write_folder(**settings))


def test_missing_and_damaged_files(write_folder):
    folder = write_folder()
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])
    with pytest.raises(ng.FormatError, match="truncated or damaged"):
        ng.neural.from_pretrained(folder)
    weights.rename(folder / "pytorch_model.bin")
    with pytest.raises(ng.FormatError, match=r"no model\.safetensors"):
        ng.neural.from_pretrained(folder)
    with pytest.raises(FileNotFoundError, match="not a folder"):
        ng.neural.from_pretrained(folder / "nowhere")
