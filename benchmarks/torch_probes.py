"""The probing rows with `transformers` and scikit-learn, which torch_side.py serves."""

import copy
import functools
from collections import Counter, defaultdict
from importlib import import_module
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

BATCH_SIZE = 16


@functools.cache
def _encoder(name, attention="sdpa"):
    model = AutoModel.from_pretrained(name, attn_implementation=attention).eval()
    return AutoTokenizer.from_pretrained(name), model


@torch.inference_mode()
def states_and_attention(name, text):
    tokenizer, model = _encoder(name, "eager")
    ids = torch.tensor([tokenizer((tokenizer.bos_token or "") + text).input_ids])
    output = model(ids, output_hidden_states=True, output_attentions=True)
    return torch.cat(output.hidden_states).tolist(), torch.cat(output.attentions).tolist()


def load_encoder(name):
    import_module("sklearn.linear_model")
    _encoder(name)


def pos_probe(name, train_path, test_path, layer):
    """The accuracy and its controls. BERT stops at the layer, and batches are of similar length."""
    import conllu
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    train, test = (
        [
            [token for token in sentence if isinstance(token["id"], int)]
            for sentence in conllu.parse(Path(path).read_text(encoding="utf-8"))
        ]
        for path in (train_path, test_path)
    )
    sentences = [[token["form"] for token in sentence] for sentence in train + test]
    words = [word for sentence in sentences for word in sentence]
    tags = np.array([token["upos"] for sentence in train + test for token in sentence])
    count = sum(map(len, train))

    def accuracies(model, *labellings):
        states = _word_states(tokenizer, model, sentences)
        states = StandardScaler().fit(states[:count]).transform(states)
        probe = LogisticRegression(C=0.03, tol=1e-3)
        return [
            probe.fit(states[:count], y[:count]).score(states[count:], y[count:])
            for y in labellings
        ]

    tokenizer, whole = _encoder(name)
    config = copy.deepcopy(whole.config)
    config.num_hidden_layers = layer
    random = np.random.default_rng(0)
    control = dict(zip(words, random.choice(tags[:count], len(words)), strict=True))
    layers, whole.encoder.layer = whole.encoder.layer, whole.encoder.layer[:layer]
    real, on_control = accuracies(whole, tags, np.array([control[word] for word in words]))
    whole.encoder.layer = layers
    (untrained,) = accuracies(AutoModel.from_config(config).eval(), tags)

    majority, seen = Counter(tags[:count]).most_common()[0][0], defaultdict(Counter)
    for word, tag in zip(words, tags[:count], strict=False):
        seen[word][tag] += 1
    guesses = [seen[word].most_common()[0][0] if word in seen else majority for word in words]
    return {
        "accuracy": real,
        "control_accuracy": on_control,
        "random_accuracy": untrained,
        "majority_accuracy": np.mean(tags[count:] == majority),
        "identity_accuracy": np.mean((tags == guesses)[count:]),
    }


@torch.inference_mode()
def _word_states(tokenizer, model, sentences):
    lengths = tokenizer(sentences, is_split_into_words=True, return_length=True).length
    order, states = np.argsort(lengths), [None] * len(sentences)
    for start in range(0, len(order), BATCH_SIZE):
        chosen = order[start : start + BATCH_SIZE]
        batch = tokenizer(
            [sentences[i] for i in chosen],
            is_split_into_words=True,
            padding=True,
            return_tensors="pt",
        )
        for row, (index, pieces) in enumerate(zip(chosen, model(**batch)[0], strict=True)):
            owners = torch.tensor([-1 if word is None else word for word in batch.word_ids(row)])
            members = (torch.arange(len(sentences[index]))[:, None] == owners).float()
            states[index] = members @ pieces / members.sum(1, keepdim=True).clamp(min=1)
    return torch.cat(states).numpy()
