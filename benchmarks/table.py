"""The table of results: each row sets our figure against a peer's and a target."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from .measure import Figure, rounded


@dataclass(frozen=True)
class Faster:
    """The target that the peer takes at least `factor` times as long as we do."""

    factor: float

    def judge(self, ours: Figure, peer: Figure) -> tuple[str, bool]:
        ratio = peer.value / ours.value
        return f"{rounded(ratio)}×", ratio >= self.factor

    def eased(self) -> "Faster":
        return Faster(min(self.factor, 1))

    def __str__(self) -> str:
        return f"{self.factor:,g}×"


@dataclass(frozen=True)
class AtMost:
    """The target that our cost is at most `share` times the peer's."""

    share: float

    def judge(self, ours: Figure, peer: Figure) -> tuple[str, bool]:
        ratio = ours.value / peer.value
        return f"{ratio:.3f}", ratio <= self.share

    def eased(self) -> "AtMost":
        return AtMost(max(self.share, 1))

    def __str__(self) -> str:
        return f"at most {self.share:g}"


Target = Faster | AtMost


@dataclass(frozen=True)
class Row:
    test_id: str
    work: str
    peer_name: str
    target: Target
    ours: Figure
    peer: Figure


def markdown(rows: Iterable[Row], failed: Container[str]) -> str:
    """The rows as a Markdown table. A row whose test is in `failed` meets no target."""
    header = ["Work", "Peer", "nextgram", "Peer's figure", "Ratio", "Target", "Met"]
    lines = [header, ["---"] * len(header)]
    for row in rows:
        ratio, met = row.target.judge(row.ours, row.peer)
        verdict = "check failed" if row.test_id in failed else "yes" if met else "no"
        figures = (row.ours, row.peer, ratio, row.target)
        lines.append([row.work, row.peer_name, *map(str, figures), verdict])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
