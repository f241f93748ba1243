"""The commands that CI cannot run as written, and what is checked of them instead."""

import functools
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from blocks import ROOT

NOT_RUN = {
    r"sudo apt-get |rustup target add |cargo add |pip install (?!\./)": "installs from a registry",
    r"cargo (xtask )?bench|python benches/": "is a benchmark",
    r"cargo xtask fuzz": "searches for minutes; `cargo test -p fuzz` runs the same targets",
    r"cargo (build|install) |pip install \./": "is an optimised build; CI makes the debug build",
    r"cargo test |cargo xtask wasm": "is a step of CI already",
}


def output_of(*words: str | Path) -> str:
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, f"{shlex.join(map(str, words))}\n{done.stderr}"
    return done.stdout


@functools.cache
def metadata() -> dict[str, Any]:
    return json.loads(output_of("cargo", "metadata", "--format-version=1", "--no-deps"))


def built(name: str = "") -> Path:
    return Path(metadata()["target_directory"], "debug", name)


def without_variables(line: str) -> str:
    """The line after any `NAME=VALUE` that it starts with."""
    return re.sub(r"""^(\w+=("[^"]*"|\S*) +)*""", "", line)


def is_not_run(line: str) -> bool:
    return any(re.match(pattern, without_variables(line)) for pattern in NOT_RUN)


def check(line: str, page: str) -> None:
    """Checks that the flags, packages, features, targets and scripts of a command exist."""
    match shlex.split(without_variables(line), comments=True):
        case ["cargo", "xtask", *words]:
            check_xtask(words)
        case ["cargo", *words]:
            check_cargo(words, page)
        case ["python", script, *words] if script.endswith(".py"):
            check_flags(words, (ROOT / script).read_text())
        case ["pip", "install", *words]:
            output_of(sys.executable, "-m", "pip", "install", *words, "--help")
            for folder in (word for word in words if word.startswith("./")):
                assert (ROOT / folder / "pyproject.toml").exists()
        case ["boskage", *words]:
            depth = 2 if words[:1] in (["tensor"], ["dataset"]) else 1
            subcommand = [word for word in words[:depth] if re.fullmatch("[a-z]+", word)]
            check_flags(words, output_of(built("boskage"), *subcommand, "--help"))
        case ["sudo", "apt-get", "install", *names] | ["rustup", "target", "add", *names]:
            for name in names:
                assert name in (ROOT / ".ci/run").read_text(), f"CI does not install {name}"


def check_flags(words: list[str], description: str) -> None:
    for flag in (word for word in words if word.startswith("--")):
        assert re.search(rf"{re.escape(flag)}(?![\w-])", description), f"there is no {flag}"


def check_xtask(words: list[str]) -> None:
    """Each word must be one that xtask, a fuzz target or a benchmark's script knows."""
    sources = [
        *ROOT.glob("xtask/**/*.rs"),
        *ROOT.glob("benches/*.py"),
        *ROOT.glob("benches/*/*.py"),
    ]
    known = "".join(path.read_text() for path in sources)
    for word in words:
        is_placeholder = word.isupper() or word.isdigit()
        assert is_placeholder or f'"{word}"' in known, f"xtask knows no {word}"


def check_cargo(words: list[str], page: str) -> None:
    words = words[: words.index("--")] if "--" in words else words
    # Cargo refuses a flag that it does not know before it comes to this one.
    output_of("cargo", *words, "--help")
    values = dict(zip(words, words[1:], strict=False))
    packages = {package["name"]: package for package in metadata()["packages"]}
    package = packages[values["-p"]] if "-p" in values else None
    if "--path" in values:
        folder = (ROOT / page).parent if values["--path"] == "." else ROOT / values["--path"]
        [package] = (it for it in packages.values() if Path(it["manifest_path"]).parent == folder)
    for feature in filter(None, (values.get("--features") or values.get("-F", "")).split(",")):
        owner, _, name = feature.rpartition("/")
        assert name in (package or packages[owner])["features"], f"there is no feature {feature}"
    for kind in ["example", "bench"]:
        if name := values.get(f"--{kind}"):
            candidates = [package] if package else packages.values()
            targets = [(it["kind"], it["name"]) for each in candidates for it in each["targets"]]
            assert ([kind], name) in targets, f"there is no {kind} {name}"
