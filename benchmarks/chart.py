"""`python -m benchmarks.chart` draws the README's chart from the ratios in docs/benchmarks.md."""

import re
from html import escape
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
OUTPUT = SOURCE.with_name("speed.svg")

# By section of the page: the group's title, then each bar's label, peer, and how its row opens.
GROUPS = {
    "The n-gram engine": (
        "5-gram models",
        [
            ("Training and saving", "KenLM", "text to a saved model"),
            ("Scoring in batches", "KenLM", "`score_batch(texts)`"),
            ("Scoring one sentence at a time", "KenLM", "a Python loop over `score`"),
        ],
    ),
    "The index": (
        "Index",
        [
            ("Building", "tokengrams", "`Index.from_tokens`"),
            ("Counting in batches", "fast-gram", "`count_batch`"),
            ("Counting one n-gram at a time", "fast-gram", "A loop over `count`"),
        ],
    ),
    "Neural models": (
        "Neural models on a CPU",
        [
            ("Training an LSTM", "PyTorch", "training, LSTM"),
            ("Scoring with an LSTM", "PyTorch", "scoring, LSTM"),
            ("Scoring with distilgpt2", "transformers", "distilgpt2, scoring in batches"),
        ],
    ),
}

WIDTH, LEFT, LONGEST_BAR, LINE = 740, 250, 350, 26
# Each stands out from both white and near-black, since an image cannot see the page's theme.
INK, BAR = "#737c87", "#2f81f7"


def ratio(page: str, section: str, opening: str) -> float:
    """The Ratio of the first row in that section whose first cell opens so."""
    header = []
    for line in page.partition(f"\n## {section}\n")[2].partition("\n## ")[0].splitlines():
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if "Ratio" in cells:
            header = cells
        elif line.startswith(f"| {opening}"):
            return float(re.fullmatch(r"([\d.]+)×", cells[header.index("Ratio")])[1])
    raise LookupError(f"{SOURCE} has no row {opening!r} under {section!r}")


def svg() -> str:
    page = SOURCE.read_text(encoding="utf-8")
    groups = {
        title: [(label, peer, ratio(page, section, row)) for label, peer, row in bars]
        for section, (title, bars) in GROUPS.items()
    }
    scale = LONGEST_BAR / max(times for bars in groups.values() for *_, times in bars)
    shapes, said, y = [], [], 0
    for title, bars in groups.items():
        y += LINE + 6
        shapes.append(f'<text y="{y}" font-weight="700">{escape(title)}</text>')
        for label, peer, times in bars:
            y += LINE
            figure, length = f"{times:.{0 if times >= 10 else 1}f}×", times * scale
            said.append(f"{title}, {label.lower()}: {figure} as fast as {peer}.")
            shapes += [
                f'<text x="12" y="{y}">{escape(label)}</text>',
                f'<rect x="{LEFT}" y="{y - 13}" width="{length:.1f}" height="16" fill="{BAR}"/>',
                f'<text x="{LEFT + length + 8:.1f}" y="{y}"><tspan font-weight="700">{figure}'
                f"</tspan> {escape(peer)}</text>",
            ]
    par, height = f"{LEFT + scale:.1f}", y + 16
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" role="img" font-size="14" fill="{INK}" '
        'font-family="system-ui, Helvetica, Arial, sans-serif">',
        "<title>How many times as fast as its peer nextgram is</title>",
        f"<desc>{escape(' '.join(said))}</desc>",
        f'<path d="M{par} 20V{height - 4}" stroke="{INK}" stroke-dasharray="3 3"/>',
        f'<text x="{par}" y="13" dx="-7" font-size="12">1× is the speed of the peer named</text>',
        *shapes,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    OUTPUT.write_text(svg(), encoding="utf-8")
