"""Times boskage-tensor-io beside NumPy and torch, taking turns on the same files.

    python benches/tensor_files.py [--only WORD] [--repeats N]

Needs numpy, torch and safetensors, and about 3 GB of temporary disk. Files are read from the page
cache, and written under a new name. Each figure is the best of the repeats.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

Peer = Callable[[Path, Path], object]


def build() -> str:
    """Our side, as the path of its executable."""
    command = "cargo bench -p boskage-tensor-io --all-features --bench one_case --no-run"
    messages = subprocess.check_output([*command.split(), "--message-format=json"], text=True)
    paths = (json.loads(line).get("executable") for line in messages.splitlines())
    return str(next(path for path in paths if path))


class Ours:
    def __init__(self, executable: str) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([executable, "--serve"], stdin=pipe, stdout=pipe, text=True)

    def run(self, action: str, source: Path, target: Path) -> tuple[float, float]:
        """The seconds taken, and the peak memory so far in MiB."""
        assert self.process.stdin and self.process.stdout
        print(action, source, target, sep="\t", file=self.process.stdin, flush=True)
        seconds, peak = map(float, self.process.stdout.readline().split())
        return seconds, peak / 1024


def synced(save: Peer) -> Peer:
    def save_and_sync(source: Path, target: Path) -> None:
        save(source, target)
        with target.open("rb") as file:
            os.fsync(file.fileno())

    return save_and_sync


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the cases whose title holds this")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--executable", help="our side, already built")
    options = parser.parse_args()
    executable = options.executable or build()

    square = np.random.default_rng(0).random((8192, 8192), dtype=np.float32)
    tensor, tall = torch.from_numpy(square), square.reshape(64, -1).T
    small = {f"layer{i}": torch.ones(64) for i in range(1000)}
    makers: dict[str, Callable[[Path], object]] = {
        "c.npy": lambda path: np.save(path, square),
        "small.npy": lambda path: np.save(path, square[:64, :64]),
        "fortran.npy": lambda path: np.save(path, square.T),
        "tall.npy": lambda path: np.save(path, tall),
        "f64.npy": lambda path: np.save(path, square[:4096].astype(np.float64)),
        "c.npz": lambda path: np.savez(path, square),
        "c.pt": lambda path: torch.save(tensor, path),
        "c.safetensors": lambda path: safetensors.torch.save_file({"a": tensor}, path),
        "many.pt": lambda path: torch.save(small, path),
        "layers.pt": lambda path: torch.save(
            {f"layer{i}": tensor[:1024].clone() for i in range(32)}, path
        ),
    }

    def save_npy(_: Path, target: Path) -> None:
        np.save(target, square)

    def save_torch(_: Path, target: Path) -> None:
        torch.save(tensor, target)

    def convert(source: Path, target: Path) -> None:
        np.save(target, np.ascontiguousarray(np.load(source, mmap_mode="r")))

    def convert_torch(source: Path, target: Path) -> None:
        np.save(target, torch.load(source, mmap=True).numpy())

    def pick(source: Path, target: Path) -> None:
        np.save(target, torch.load(source, mmap=True)["layer7"].numpy())

    def read_safetensors(source: Path, _: Path) -> object:
        return safetensors.torch.load_file(source)["a"].clone()

    cases: list[tuple[str, str, str, Peer]] = [
        ("read npy", "read", "c.npy", lambda s, _: np.load(s)),
        ("read torch", "read", "c.pt", lambda s, _: torch.load(s)),
        ("read npz", "read", "c.npz", lambda s, _: np.load(s)["arr_0"]),
        ("read safetensors", "read", "c.safetensors", read_safetensors),
        ("read npy, 16 KiB", "read", "small.npy", lambda s, _: np.load(s)),
        ("read torch, 1000 small tensors", "read", "many.pt", lambda s, _: torch.load(s)),
        ("read f64 npy as f32", "matrix", "f64.npy", lambda s, _: np.load(s, "r").astype("f4")),
        ("map npy, 16 KiB", "map", "small.npy", lambda s, _: np.load(s, mmap_mode="r")),
        ("map npy", "map", "c.npy", lambda s, _: np.load(s, mmap_mode="r")),
        ("map torch", "map", "c.pt", lambda s, _: torch.load(s, mmap=True)),
        ("write npy", "write", "c.npy", save_npy),
        ("write torch", "write", "c.pt", save_torch),
        ("sync npy", "sync", "c.npy", synced(save_npy)),
        ("sync torch", "sync", "c.pt", synced(save_torch)),
        ("Fortran to C", "reorder", "fortran.npy", lambda *_: np.ascontiguousarray(square.T)),
        ("Fortran to C, 64 columns", "reorder", "tall.npy", lambda *_: np.ascontiguousarray(tall)),
        ("Fortran to C, file to file", "convert", "fortran.npy", convert),
        ("torch to npy, file to file", "convert", "c.pt", convert_torch),
        ("pick 32 MiB of a 1 GiB checkpoint", "pick", "layers.pt", pick),
    ]
    print(f"numpy {np.__version__}, torch {torch.__version__}; 256 MiB of f32 unless stated")
    print(f"{'':36}{'ours, ms':>10}{'peer, ms':>10}{'ratio':>8}{'our peak, MiB':>15}")
    with tempfile.TemporaryDirectory() as folder:
        for title, action, name, peer in (case for case in cases if options.only in case[0]):
            source = Path(folder, name)
            target = Path(folder, "out.pt" if name == "c.pt" else "out.npy")
            if not source.exists():
                synced(lambda path, _: makers[path.name](path))(source, source)
            ours, our_times, peer_times = Ours(executable), [], []
            for _ in range(options.repeats):
                seconds, peak = ours.run(action, source, target)
                our_times.append(seconds)
                target.unlink(missing_ok=True)
                start = time.perf_counter()
                result = peer(source, target)
                peer_times.append(time.perf_counter() - start)
                del result
                target.unlink(missing_ok=True)
            ours.process.communicate()
            mine, theirs = (min(times) * 1000 for times in (our_times, peer_times))
            print(f"{title:36}{mine:10.2f}{theirs:10.2f}{theirs / mine:8.1f}{peak:15.0f}")


if __name__ == "__main__":
    main()
