"""The folders keep the order that docs/architecture.md gives. import-linter checks Python's."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def documented(heading):
    """The folders of each row of a table."""
    section = (ROOT / "docs/architecture.md").read_text().split(f"# {heading}\n")[1]
    cells = re.findall(r"^\| (`.*?) \|", section.split("\n#")[0], re.MULTILINE)
    return [re.findall(r"`(\w+)", cell) for cell in cells]


def test_the_engine_includes_only_earlier_folders_and_nothing_of_python():
    engine = ROOT / "cpp/nextgram"
    folders = [folder for row in documented("The engine") for folder in row]
    assert sorted(folders) == sorted(path.name for path in engine.iterdir() if path.is_dir())
    for place, folder in enumerate(folders):
        allowed = tuple(f'"nextgram/{earlier}/' for earlier in folders[: place + 1])
        for path in (engine / folder).glob("**/*.[ch]*"):
            for name in re.findall(r"#\s*include\s*(\S+)", path.read_text()):
                is_system = re.match(r"<(?!nextgram|pybind11|Python)", name)
                assert is_system or name.startswith(allowed), f"{path} includes {name}"


def test_the_package_is_described_as_it_is_checked():
    listed = (ROOT / "pyproject.toml").read_text().split("\nlayers = [")[1].split("]")[0]
    layers = [re.findall(r"\w+", line) for line in listed.strip().splitlines()]
    assert layers[::-1] == [*documented("The package"), ["__main__"]]
