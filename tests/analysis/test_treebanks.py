import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nextgram as ng
from nextgram.analysis.constituents import read_trees
from nextgram.analysis.dependencies import mentions_in, read_conllu

CONLLU = """\
# newdoc id = first
# global.Entity = eid-etype
# meta::genre = news
# text = Sue's dog can't
1-2|Sue's|_|_|_|_|_|_|_|_
1|Sue|_|PROPN|_|_|3|nmod:poss|_|Entity=(e2-animal(e1-person)
2|'s|_|PART|_|_|1|case|_|_
3|dog|_|NOUN|_|_|4|nsubj|_|Entity=e2)
4-5|can't|_|_|_|_|_|_|_|_
4|ca|_|AUX|_|_|0|root|_|_
5|n't|_|_|_|_|4|advmod|_|_
5.1|swim|_|VERB|_|_|_|_|4:xcomp|Entity=(e3-event)

1|#|_|SYM|_|_|0|root|_|_
2|10 000|_|NUM|_|_|1|nummod|_|Entity=(e1-person)(e4[1/2]-thing)

# newdoc
1|_|_|PUNCT|_|_|0|root|_|_
""".replace("|", "\t")

TREES = r"""
( (S (NP-SBJ-1 (NNP Sue))
     (VP (VBD tried)
         (S (NP-SBJ (-NONE- *-1))
            (VP (TO to) (VP=2 (VB add) (NP (-LRB- -LRB-) (CD 1\/2) (-RRB- -RRB-))))))
(. .)) )
(ROOT (INTJ (UH Hi))) (NP (DT the) (NN end))
((NP (-NONE- *)))
"""

SAVINGS = {
    "plain": str.encode,
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last newline": lambda text: text.rstrip().encode(),
    "padded": lambda text: text.replace("\n", " \n").replace("\n \n", "\n\n\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "bank"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize("saved", SAVINGS.values(), ids=SAVINGS)
def test_conllu_with_comments_multiword_tokens_and_empty_nodes(write, saved):
    first, second, third = read_conllu(write(saved(CONLLU)))
    assert first.words == ["Sue", "'s", "dog", "ca", "n't"]
    assert first.tags == ["PROPN", "PART", "NOUN", "AUX", None]
    assert first.heads == [2, 0, 3, None, 3]
    assert first.relations == ["nmod:poss", "case", "nsubj", "root", "advmod"]
    assert (second.words, third.words) == (["#", "10 000"], ["_"])
    assert first.document == second.document != third.document
    assert [s.metadata.get("meta::genre") for s in (first, second, third)] == ["news", "news", None]
    assert mentions_in([first, second]) == [[(0, 1, "e1"), (0, 3, "e2")], [(1, 2, "e1")]]


def test_declared_columns_and_entity_fields(write):
    text = (
        "# global.columns = ID FORM MISC\n# global.Entity = entity-GRP\n"
        "1\tthe\tEntity=(animal-7\n2\tcat\tSpaceAfter=No|Entity=animal-7)\n"
    )
    assert mentions_in(list(read_conllu(write(text)))) == [[(0, 2, "7")]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2\t's\t_\t", "2\t's\t", "line 7: CoNLL-U has 10 columns"),
        ("2\t's", "two\t's", "line 7: .*not a valid ID"),
        ("2\t's", "2\t", "line 7: the word has no FORM"),
        ("1\tcase", "x\tcase", "line 7: .*head"),
        ("1\tcase", "6\tcase", "line 7: its head is 6, in a sentence of 5 words"),
        ("event)\n\n", "event)\n", "line 13: expected word 6, not 1"),
        ("1\t_\t_\tPUNCT", "1-2\t_\t_\tPUNCT", "line 18: the sentence has no words"),
        ("Entity=e2)", "_", "line 6: entity e2 opens, but never closes"),
        ("(e2-animal", "", "line 8: entity e2 closes, but never opened"),
    ],
)
def test_broken_conllu_names_the_line(write, old, new, message):
    with pytest.raises(ng.FormatError, match=f"bank, {message}"):
        mentions_in(list(read_conllu(write(CONLLU.replace(old, new)))))


@pytest.mark.parametrize("saved", SAVINGS.values(), ids=SAVINGS)
def test_trees_over_several_lines_with_traces_and_function_tags(write, saved):
    first, second, third = read_trees(write(saved(TREES)))
    assert first.words == ["Sue", "tried", "to", "add", "(", "1/2", ")", "."]
    assert first.phrases == {
        (0, 8): "S",
        (0, 1): "NP",
        (1, 7): "VP",
        (2, 7): "S",
        (3, 7): "VP",
        (4, 7): "NP",
    }
    assert second == (["Hi"], {(0, 1): "INTJ"})
    assert third == (["the", "end"], {(0, 2): "NP"})


@given(st.recursive(st.sampled_from("abc"), lambda nodes: st.lists(nodes, min_size=1, max_size=3)))
def test_any_tree_gives_the_spans_that_it_was_written_with(write, tree):
    words, spans = [], set()

    def written(node):
        if isinstance(node, str):
            words.append(node)
            return f"(T {node})"
        start, inside = len(words), "\n".join(map(written, node))
        spans.add((start, len(words)))
        return f"(X {inside})"

    (parse,) = read_trees(write(written(tree)))
    assert (parse.words, set(parse.phrases)) == (words, spans)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S (N a))\n(S\n(N b)\n(S (N c))", r"line 2: .* lacks a closing \)"),
        ("(S (N a))\n(S\n(N b)))", r"line 3: expected the \( that opens a tree, not '\)'"),
        ("(S (N a))\nplain text", r"line 2: expected the \("),
        ("\n(S a (N b))", "line 2: .*'a' has no part of speech"),
        ("(ROOT (N a)\n(ROOT (N b)))", r"line 1: .*is a \) missing"),
        ("(S " * 500 + "(N a)" + ")" * 500, "line 1: .*over 400 levels"),
    ],
    ids=range(6),
)
def test_broken_trees_name_the_line(write, text, message):
    with pytest.raises(ng.FormatError, match=f"bank, {message}"):
        list(read_trees(write(text)))


def test_another_encoding_is_named_or_refused(write):
    path = write("(S (N café))".encode("cp1252"))
    assert next(read_trees(ng.Corpus(path, encoding="cp1252"))).words == ["café"]
    with pytest.raises(ng.InputError, match="line 1: the text is not valid utf-8"):
        list(read_trees(path))
