"""The results of a check for contamination, as a web page that needs no other file."""

import json
from collections.abc import Iterator
from html import escape

from nextgram.index.overlap_results import Overlap, Place, Span, Status, TextOverlap

_LONGEST_METADATA = 300
_TITLES: dict[Status, str] = {
    "contaminated": "Contaminated",
    "short": "Too short to tell",
    "clean": "Clean",
}

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Overlap with the corpus</title>
<style>
  :root { color-scheme: light dark; }
  body { font: 16px/1.5 system-ui, sans-serif; max-width: 52rem; margin: auto; padding: 1rem; }
  article { border-top: 1px solid #8886; padding: .75rem 0; overflow-wrap: anywhere; }
  h3 { font-size: .9rem; margin: 0; }
  h3 span, ul { color: light-dark(#555, #aaa); font-size: .9rem; font-weight: normal; }
  article p { margin: .4rem 0; white-space: pre-wrap; unicode-bidi: plaintext; }
  ul { margin: 0; padding-left: 1.2rem; }
  mark { background: #ffd966; color: #000; }
  summary { cursor: pointer; font-size: 1.2rem; font-weight: bold; margin: 1.5rem 0 .5rem; }
</style>
<h1>Overlap with the corpus</h1>
"""


def page(overlap: Overlap) -> Iterator[str]:
    """The page in pieces. Texts are numbered from 1, and the most contaminated come first."""
    yield _HEAD
    yield f"<p>{escape(overlap.summary())}.</p>\n"
    for status, title in _TITLES.items():
        if not (indexes := overlap.having(status)):
            continue
        if status == "contaminated":
            indexes.sort(key=lambda i: -overlap[i].fullest.share)
        yield f"<details{' open' * (status != 'clean')}>"
        yield f"<summary>{title} ({len(indexes):,})</summary>\n"
        for index in indexes:
            yield _article(index + 1, overlap[index], overlap.unit)
        yield "</details>\n"


def _article(number: int, result: TextOverlap, unit: str) -> str:
    shown = result.fullest
    facts = [f"{shown.tokens:,} {unit}"]
    if shown.short:
        facts.append("found whole" if shown.contaminated else "not found whole")
    elif shown.contaminated:
        facts.append(
            f"{shown.ngrams_found:,} of {shown.ngrams:,} n-grams found ({shown.share:.0%})"
        )
    if shown is not result:
        facts.append("with words or lines broken differently")
    spans = "".join(_span(span, unit) for span in shown.spans)
    return (
        f"<article><h3>Text {number:,} <span>· {' · '.join(facts)}</span></h3>\n"
        f"<p>{''.join(_marked(shown))}</p>{f'<ul>{spans}</ul>' if spans else ''}</article>\n"
    )


def _marked(result: TextOverlap) -> Iterator[str]:
    def part(begin: int, end: int | None) -> str:
        items = result.text[begin:end]
        return escape(items if isinstance(items, str) else "".join(f"{item} " for item in items))

    done = 0
    for begin, end in result.covered:
        yield f"{part(done, begin)}<mark>{part(max(begin, done), end)}</mark>"
        done = end
    yield part(done, None)


def _span(span: Span, unit: str) -> str:
    places = "".join(f"<li>{_place(place)}</li>" for place in span.documents)
    return f"<li>{unit.capitalize()} {span.start + 1:,} to {span.end:,}<ul>{places}</ul></li>"


def _place(place: Place) -> str:
    fields = json.dumps(place.metadata, ensure_ascii=False) if place.metadata else ""
    cut = fields[:_LONGEST_METADATA] + "…" * (len(fields) > _LONGEST_METADATA)
    return f"<bdi>{escape(place.where)}</bdi> <code>{escape(cut)}</code>"
