"""`python -m tools.reference` writes the manual's generated pages."""

from pathlib import Path

from . import api_page, commands_page

DOCS = Path(__file__).parents[1] / "docs"
PAGES = {DOCS / "api.md": api_page.page, DOCS / "commands.md": commands_page.page}

if __name__ == "__main__":
    for path, page in PAGES.items():
        path.write_text(page(), encoding="utf-8")
