"""Slips that users make get an error that names the remedy, and lose nothing."""

import tarfile

import numpy as np
import pytest

import nextgram as ng


@pytest.fixture
def text(ptb, tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(ptb["valid"]))
    return tmp_path / "text.txt"


@pytest.mark.parametrize("container", [list, set, iter, np.array])
def test_paths_are_not_trained_on_as_texts(container, text):
    with pytest.raises(ng.InputError, match=r"ng\.Corpus\(paths\)"):
        ng.train(container([str(text)]))


def test_a_text_that_happens_to_name_a_file_is_kept(lm, text):
    assert lm.evaluate(iter([str(text), "the company", "said"])).texts == 3


def test_a_path_in_place_of_a_text(lm, text):
    with pytest.warns(ng.NextgramWarning, match="use evaluate"):
        lm.perplexity(str(text))
    assert lm.perplexity("no-such-file.txt") > 1


def test_a_path_given_to_the_class(model_path):
    with pytest.raises(ng.InputTypeError, match=r"ng\.load"):
        ng.NgramModel(model_path)


def test_a_text_in_place_of_a_path(lm):
    with pytest.raises(FileNotFoundError, match="pass it in a list"):
        lm.evaluate("the company said")


def test_a_missing_file_is_found_before_any_is_read(text):
    with pytest.raises(FileNotFoundError, match=r"missing\.txt"):
        next(iter(ng.Corpus([text, text.with_name("missing.txt")])))


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_tar_archive_is_not_a_corpus(format, text, tmp_path):
    with tarfile.open(tmp_path / "texts.tar.gz", "w:gz", format=format) as archive:
        archive.add(text)
    with pytest.raises(ng.InputError, match="unpack it"):
        ng.train(tmp_path / "texts.tar.gz")


def test_unknown_options_are_named(text):
    with pytest.raises(ng.InputTypeError, match=r"no option 'n'; it is called order$"):
        ng.train(text, n=3)
    with pytest.raises(ng.InputTypeError, match=r"ng\.Corpus\(path, encoding="):
        ng.count(text, encoding="latin-1")


def test_lmplz_spelling_of_prune(run, text, tmp_path):
    result = run("train", text, "--prune", 0, 0, 1, "-o", tmp_path / "model.ngm", status=2)
    assert "--prune 0,0,1" in result.stderr


@pytest.mark.parametrize("command", ["train", "count"])
def test_the_vocabulary_is_an_input(command, run, text, tmp_path):
    words = tmp_path / "words.txt"
    words.write_text("the\n")
    assert "also an input" in run(command, text, "--vocab", words, "-o", words, status=1).stderr
    assert words.read_text() == "the\n"


def test_a_folder_that_does_not_exist_is_no_name_for_a_model(lm, tmp_path):
    with pytest.raises(ng.FileError):
        lm.save(f"{tmp_path}/models/")
    assert not any(tmp_path.iterdir())


def test_load_says_what_other_files_are(text, tmp_path):
    binary = tmp_path / "model.bin"
    binary.write_bytes(b"mmap lm http://kheafield.com/code format version 5\n" + bytes(100))
    with pytest.raises(ng.FormatError, match=r"model\.bin: .*KenLM binary.*damaged"):
        ng.load(binary)
    ng.count(text, 1).save(tmp_path / "counts.ngc")
    with pytest.raises(ng.FormatError, match="load_counts"):
        ng.load(tmp_path / "counts.ngc")


def test_a_bytearray_is_not_scored_as_ids(lm):
    with pytest.raises(ng.InputTypeError, match=r"bytes\(text\)"):
        lm.score(bytearray(b"the company"))


def test_a_vocabulary_is_indexed_by_id(lm):
    assert lm.vocab[np.uint32(2)] == lm.vocab[np.array(2)] == "</s>"
    with pytest.raises(ng.InputTypeError, match=r"vocab\.index"):
        lm.vocab["the"]
    with pytest.raises(ng.InputTypeError, match="many ids"):
        lm.vocab[np.arange(3)]
    with pytest.raises(IndexError):
        lm.vocab[10**30]


def test_irstlm_intermediate_files_do_not_pass_for_arpa(lm, tmp_path):
    path = tmp_path / "model.arpa"
    lm.save(path)
    path.write_text("iARPA\n\n" + path.read_text())
    with pytest.raises(ng.FormatError, match="compile-lm"):
        ng.load(path)


@pytest.mark.parametrize("record", ['{"content": "a b"}', '{ "text" : "a b" }'])
def test_json_lines_under_another_name_are_not_raw_text(record, tmp_path):
    (tmp_path / "shard").write_text(f"{record}\n{record}\n")
    with pytest.raises(ng.InputError, match="looks like JSON Lines"):
        ng.train(tmp_path / "shard")


def test_text_may_open_with_a_brace(tmp_path):
    (tmp_path / "talk.txt").write_text("{laughs} well {coughs}\n")
    assert list(ng.Corpus(tmp_path / "talk.txt")) == ["{laughs} well {coughs}"]
