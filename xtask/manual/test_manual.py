"""Runs the manual: the blocks of each page in order, in a folder with the files that it assumes.

A block that neither this nor another test runs is a failure. `cargo xtask ci manual` builds what
the pages need and runs this; after that, `pytest xtask/manual -k PAGE` repeats one page.
"""

import json
import os
import re
import shlex
import site
import socket
import subprocess
from pathlib import Path

import pytest
from blocks import PAGES, ROOT, Block, Command, blocks, inline_code
from checks import built, check, is_not_run, metadata, output_of, without_variables
from givens import GIVENS, Given

# A line may start only these programs, so that no page makes the test do something unforeseen.
PROGRAMS = r"(boskage|cc|export|mkdir|mpirun|npm|srun|target/release/\S+) "

# Stands in for Slurm, which needs a cluster: `-n N` tasks one after another, or else two MPI ranks.
SRUN = """srun() {
  if [[ $1 != -n ]]; then mpirun -n 2 "${@:2}"; return; fi
  for task in $(seq 0 $(($2 - 1))); do SLURM_PROCID=$task "${@:3}"; done
}"""

ENVIRONMENT = {
    # Ranks talk through memory and the loopback interface only.
    "OMPI_MCA_oob_tcp_if_include": "127.0.0.1/8",
    "OMPI_MCA_btl": "self,vader",
    "GLOO_SOCKET_IFNAME": "lo",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "npm_config_offline": "true",
    "npm_config_audit": "false",
    "npm_config_update_notifier": "false",
}


def is_run_elsewhere(block: Block) -> bool:
    """Whether a test that needs less than this one runs the block."""

    def mentions(source: Path, text: str) -> bool:
        return source.exists() and text in source.read_text()

    page = ROOT / block.page
    if block.tag == "rust" and page.name == "README.md":
        return mentions(page.parent / "src/lib.rs", '#![doc = include_str!("../README.md")]')
    if block.tag == "console" and all(it.line.startswith("boskage ") for it in block.commands()):
        relative = os.path.relpath(page, ROOT / "crates/cli")
        return mentions(ROOT / "crates/cli/tests/it/manual.rs", f'"{relative}"')
    tutorial = ROOT / "crates/python/tests/test_tutorial.py"
    return block.tag == "python" and mentions(tutorial, f'"{block.page}"')


def blocks_to_run(page: str) -> list[Block]:
    return [block for block in blocks(page) if not is_run_elsewhere(block)]


def given(page: str) -> Given:
    return GIVENS.get(page, Given())


def shell(line: str, status: int = 0) -> str:
    """Runs a line in the current folder, and returns all that it printed."""
    node = Path(os.environ.get("BOSKAGE_NODE", "node")).parent
    path = os.pathsep.join([str(built()), str(node), os.environ["PATH"]])
    environment = os.environ | ENVIRONMENT | {"PATH": path, "HOME": os.getcwd()}
    done = subprocess.run(
        ["bash", "-ec", f"{SRUN}\n{line}"],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == status, f"{line}\n{done.stderr}{done.stdout}"
    return done.stderr + done.stdout


def run_command(command: Command, page: str) -> None:
    """Any output that the page quotes must match, but for its numbers and what `...` leaves out."""
    if is_not_run(command.line):
        subprocess.run(["bash", "-nc", command.line], check=True)
        return check(command.line, page)
    line = command.line
    if line.startswith("cargo run "):
        check(line, page)
        line = re.sub(r"^cargo run .*--example (\S+) --", r"target/release/examples/\1", line)
        line = re.sub(r"^cargo run .*-p boskage --", "boskage", line)
    assert re.match(PROGRAMS, without_variables(line)), f"nothing runs or checks `{line}`"
    printed = shell(line, status=int(command.output.startswith("error: ")))
    if command.output:
        pattern = re.sub(r"\d+", r"\\d+", re.escape(command.output)).replace(r"\.\.\.", ".*")
        assert re.fullmatch(pattern, printed), f"`{line}` prints\n{printed}"


def run_python(block: Block, names: dict[str, object]) -> None:
    if "torch.distributed" in block.text:
        return run_under_torchrun(block)
    if not names:
        exec(f"from givens import *\n{given(block.page).python}", names)
    exec(compile("\n" * block.line + block.text, ROOT / block.page, "exec"), names)


def run_under_torchrun(block: Block) -> None:
    """Torch has an interpreter of its own, which borrows the other packages from this one."""
    rows = "import os, numpy; own_rows = numpy.random.default_rng(int(os.environ['RANK']))"
    rows += ".random((60, 2)); own_labels = own_rows[:, 0] > 0.5"
    Path("ranks.py").write_text(f"import sys; sys.path += {site.getsitepackages()}\n{rows}\n")
    with open("ranks.py", "a") as script:
        script.write(block.text)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launcher = f"-m torch.distributed.run --master-addr 127.0.0.1 --master-port {port}"
    shell(f'"$BOSKAGE_TORCH_PYTHON" {launcher} --nproc-per-node 2 ranks.py')


def run_c(block: Block) -> None:
    """The snippets print only errors."""
    includes = '#include <stdio.h>\n#include "boskage.h"'
    Path("snippet.c").write_text(f"{includes}\nint main(void) {{\n{block.text}}}\n")
    library = '-L target/release -lboskage -Wl,-rpath,"$PWD/target/release"'
    shell(f"cc -std=c99 -Wall -Werror snippet.c -I crates/c-api/include {library} -o snippet")
    assert shell("./snippet") == ""


def run_javascript(block: Block) -> None:
    if not Path("node_modules").exists():
        Path("node_modules").mkdir()
        Path("node_modules/boskage").symlink_to(built().parent / "js")
    Path("snippet.mjs").write_text(block.text)
    shell("node snippet.mjs")


def rust_of(page: str) -> str:
    """A page's fragments share one scope. A block with its own `main` is a scope by itself."""
    code = []
    for block in blocks_to_run(page):
        if block.language == "rust":
            # As in rustdoc, `# ` hides a line. One of them only names the type of errors.
            text = re.sub(r"^# (Ok::.*)?", "", block.text, flags=re.MULTILINE)
            code.append(f"// {block}\n" + (f"{{ {text} main()?; }}" if "fn main" in text else text))
    return "\n".join([given(page).rust, *code]) if code else ""


@pytest.fixture(scope="session")
def rust_program(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """One program with the Rust of every page, linked with the libraries that CI has built."""
    build = "cargo build --locked --workspace --all-features --examples --message-format=json"
    messages = [json.loads(line) for line in output_of(*build.split()).splitlines()]
    flags = ["-L", f"dependency={built('deps')}", "--cfg", 'feature="mpi"', "-Awarnings"]
    flags += [f"-L{path}" for message in messages for path in message.get("linked_paths", [])]
    # A crate that build scripts use too is built a second time, with fewer features.
    artifacts = sorted(
        (message for message in messages if message["reason"] == "compiler-artifact"),
        key=lambda message: len(message["features"]),
    )
    libraries = {
        artifact["target"]["name"]: file
        for artifact in artifacts
        for file in artifact["filenames"]
        if file.endswith(".rlib")
    }
    for name, file in libraries.items():
        if name.startswith("boskage_") or name in ["ndarray", "serde", "serde_json"]:
            flags += ["--extern", f"{name}={file}"]

    arms = "".join(f'"{page}" => {{\n{code}\n}}\n' for page in PAGES if (code := rust_of(page)))
    source = tmp_path_factory.mktemp("rust") / "manual.rs"
    source.write_text(f"""fn main() -> Result<(), Box<dyn std::error::Error>> {{
        match std::env::args().nth(1).unwrap().as_str() {{ {arms} _ => unreachable!() }}
        Ok(())
    }}""")
    output_of("rustc", "--edition=2024", source, "--out-dir", source.parent, *flags)
    return source.with_suffix("")


def check_text(block: Block) -> None:
    """Plain text is the map of the crates, or else output that another test expects."""
    if block.page == "docs/architecture.md":
        assert {crate.name for crate in ROOT.glob("crates/*")} <= set(block.text.split())
    else:
        test = given(block.page).quotes
        assert test and block.text.strip() in (ROOT / test).read_text(), "no test expects this"


@pytest.fixture
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Makes the current folder an empty one that passes for a checkout after a release build."""
    checkout = tmp_path / "boskage"
    (checkout / "target").mkdir(parents=True)
    (checkout / "crates").symlink_to(ROOT / "crates")
    (checkout / "PATH").symlink_to(".")
    (checkout / "target/release").symlink_to(built())
    (checkout / "target/js").symlink_to(Path(metadata()["target_directory"], "js"))
    # Without one, npm would install into any folder above that has one.
    (checkout / "package.json").write_text("{}")
    monkeypatch.chdir(checkout)


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks_to_run(page)])
def test_every_block_runs(page: str, request: pytest.FixtureRequest) -> None:
    given(page).files()
    names: dict[str, object] = {}
    for block in blocks_to_run(page):
        print(f"running {block}")
        match block.language:
            case "console" | "sh":
                for command in block.commands():
                    run_command(command, page)
            case "python":
                run_python(block, names)
            case "c":
                run_c(block)
            case "js":
                run_javascript(block)
            case "json" if given(page).json_file:
                Path(given(page).json_file).write_text(block.text)
            case "text":
                check_text(block)
            case "rust":
                pass  # The page's Rust is one program, which runs last.
            case _:
                pytest.fail(f"nothing runs the block `{block.tag}` at {block}")
    if client := names.get("client"):
        client.shutdown()
    if rust_of(page):
        program = shlex.quote(str(request.getfixturevalue("rust_program")))
        shell(f"{given(page).launcher} {program} {page}")


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_the_prose_name_what_exists(page: str) -> None:
    for span in inline_code(page):
        if re.match(r"(boskage|cargo|pip|python) ", without_variables(span)):
            print(f"checking `{span}`")
            check(span, page)


@pytest.mark.parametrize(
    "line",
    [
        "boskage train a.csv --labl y",
        "cargo build --relase",
        "cargo build -p boskage --features none",
        "cargo build -p boskage --example none",
        "cargo xtask bench no-such-shape",
        "python benches/training/gpu.py --binar x",
        "sudo apt-get install no-such-package",
    ],
)
def test_a_mistake_in_a_command_that_is_not_run_is_noticed(line: str) -> None:
    with pytest.raises(AssertionError):
        check(line, "README.md")
