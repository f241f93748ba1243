"""Every link between the manual's pages leads to a file and a heading that exist."""

import re
from pathlib import Path

import pytest
from blocks import PAGES, ROOT, prose


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page: str) -> None:
    source = ROOT / page
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(source)):
        file, _, anchor = link.partition("#")
        target = source.parent / file if file else source
        assert target.exists() and (not anchor or anchor in anchors(target)), link
