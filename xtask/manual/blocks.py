"""Finds the manual's pages, and the fenced blocks and commands in them."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ["*.md", "docs/**/*.md", "crates/*/*.md", "crates/*/samples/*.md"]
    for path in ROOT.glob(pattern)
)

FENCED = re.compile(r"^( *)(```+|~~~+)(.*)\n((?:.*\n)*?)\1\2$", re.MULTILINE)


@dataclass
class Command:
    line: str
    output: str = ""


@dataclass
class Block:
    page: str
    line: int
    tag: str
    text: str

    @property
    def language(self) -> str:
        return self.tag.partition(",")[0]

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"

    def commands(self) -> list[Command]:
        """The lines of an `sh` block, or those after `$` in a `console` block with their output."""
        lines = self.text.replace("\\\n", "").splitlines()
        if self.language == "sh":
            return [Command(line) for line in lines if line and not line.startswith("#")]
        assert lines[0].startswith("$ "), f"{self} must start with a command"
        commands = []
        for line in lines:
            if line.startswith("$ "):
                commands.append(Command(line.removeprefix("$ ")))
            else:
                commands[-1].output += line + "\n"
        return commands


def blocks(page: str) -> list[Block]:
    text = (ROOT / page).read_text()
    assert not re.search(r"^[ >]*(```|~~~)", FENCED.sub("", text), re.M), f"{page}: stray fence"
    return [
        Block(page, text.count("\n", 0, found.start()) + 1, found[3], found[4])
        for found in FENCED.finditer(text)
    ]


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def inline_code(page: str) -> list[str]:
    """What stands between backticks outside the fenced blocks."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(ROOT / page))]
