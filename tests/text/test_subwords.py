import shutil
import sys

import pytest
import sentencepiece

import nextgram as ng


def test_sentencepiece_gives_the_librarys_pieces(sentencepiece_path, ptb):
    library = sentencepiece.SentencePieceProcessor(model_file=str(sentencepiece_path))
    tokenizer = ng.Tokenizer(f"sentencepiece:{sentencepiece_path}")
    for text in [*ptb["test"][:50], "日本 ﬁne  É"]:
        assert tokenizer.split(text) == library.EncodeAsPieces(text)
    assert list(tokenizer.pieces) == library.IdToPiece(list(range(len(library))))


def test_hf_neither_truncates_nor_pads_nor_adds(bpe_path):
    as_saved = (
        pytest.importorskip("tokenizers")
        .Tokenizer.from_file(bpe_path)
        .compile()
        .tokenize("a the cat é")
    )
    assert "<|endoftext|>" in as_saved
    tokenizer = ng.Tokenizer(f"hf:{bpe_path.parent}")
    assert tokenizer.split("a the cat é") == ["a", "Ġthe", "Ġcat", "Ġ", "Ã", "©"]
    assert tokenizer.spans("a the cat é") == [(0, 1), (1, 5), (5, 9), (9, 10), (10, 11), (10, 11)]
    assert tokenizer.pieces[-1] == "<|endoftext|>"


def test_a_special_token_in_a_document_is_text(bpe_path):
    assert ng.Tokenizer(f"hf:{bpe_path}").split("<|endoftext|>") == list("<|endoftext|>")


def test_pieces_are_found_in_text_that_was_normalised(wordpiece_path):
    tokenizer = ng.Tokenizer(f"hf:{wordpiece_path}")
    text = "Thé  CATs, a☃a a 日本 cat"
    typed = [text[start:end] for start, end in tokenizer.spans(text)]
    assert typed == ["Thé", "CAT", "s", ",", "a☃a", "a", "日", "本", "cat"]
    assert tokenizer.split(text)[:5] == ["the", "cat", "##s", ",", "<unk>"]


def test_a_model_embeds_the_content_and_not_the_path(sentencepiece_path, tmp_path):
    copy = shutil.copy(sentencepiece_path, tmp_path / "private-name.model")
    lm = ng.train(["the cat sat"], 2, tokenizer=f"sentencepiece:{copy}", output=tmp_path / "m.ngm")
    copy.unlink()
    assert b"private-name" not in (tmp_path / "m.ngm").read_bytes()
    assert ng.load(tmp_path / "m.ngm").score("the cats") == lm.score("the cats")


@pytest.mark.skipif(sys.version_info < (3, 11), reason="the extra would not help")
def test_a_missing_extra_names_its_install_command(monkeypatch, bpe_path):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(ng.NextgramError, match=r"pip install 'nextgram\[hf\]'"):
        ng.Tokenizer(f"hf:{bpe_path}")


def test_a_foreign_model_of_pieces(sentencepiece_path, ptb, tmp_path):
    name = f"sentencepiece:{sentencepiece_path}"
    lm = ng.train(map(ng.Tokenizer(name).split, ptb["valid"][:500]), 3)
    lm.save(tmp_path / "pieces.arpa")
    with pytest.warns(ng.NextgramWarning, match="--tokenizer sentencepiece:PATH"):
        assert ng.load(tmp_path / "pieces.arpa").evaluate(ptb["test"][:50]).oov_rate > 0.5
    assert (
        ng.load(tmp_path / "pieces.arpa", tokenizer=name).evaluate(ptb["test"][:50]).oov_rate < 0.01
    )


def test_an_index_takes_text_that_has_no_piece(sentencepiece_path, tmp_path):
    text = "the \N{SNOWMAN} market"
    index = ng.Index.build([text], tmp_path / "index", f"sentencepiece:{sentencepiece_path}")
    library = sentencepiece.SentencePieceProcessor(str(sentencepiece_path))
    assert library.unk_id() in library.Encode(text)
    assert list(index.document(0).ids) == library.Encode(text)
    assert index.count(text) == 1
