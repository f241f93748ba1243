"""Real NumPy, SciPy, torch and safetensors, for the tests to compare with.

peer.py fixtures DIR    writes the files that tests/fixtures holds
peer.py variety DIR     writes every type in every layout, and describes them
peer.py describe DIR    prints, as JSON, what those libraries read from each file under DIR
peer.py check-ours DIR  as describe, but torch files must map, and everything must be in C order
peer.py float8 DIR      writes torch's casts to and from the 8-bit floats
peer.py model DIR       writes torch's casts of the downloaded BERT, and shards it
"""

import argparse
import collections
import json
import os
import sys
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import scipy.sparse
import torch

NUMPY_TYPES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """The tensors and arrays within containers, under their dotted names."""
    if isinstance(value, torch.Tensor | np.ndarray):
        yield ".".join(path), value
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, str(key)))


def summary(value: Any) -> str:
    """The type, the shape, and the little-endian bytes in C order."""
    if isinstance(value, torch.Tensor):
        dtype = str(value.dtype).removeprefix("torch.")
        flat = torch.empty(value.numel(), dtype=value.dtype)
        flat.copy_(value.detach().reshape(-1))
        data = flat.view(torch.uint8).numpy().tobytes()
    else:
        dtype = value.dtype.name
        data = value.astype(value.dtype.newbyteorder("<")).tobytes()
    return f"{dtype} {tuple(value.shape)} {data.hex()}"


def load(path: Path, ours: bool) -> Any:
    if path.suffix == ".npy":
        return np.load(path)
    if path.suffix == ".npz":
        with np.load(path) as archive:
            if "format" not in archive:
                return dict(archive)
        return {"dense": scipy.sparse.load_npz(path).toarray().astype("f4", order="C")}
    if path.suffix == ".safetensors":
        return safetensors.torch.load_file(path)
    if ours:
        return torch.load(path, weights_only=True, mmap=True)
    # torch's restricted loader knows only protocol 2, and these files are the tests' own.
    return torch.load(
        path, weights_only=not path.stem.startswith(("protocol", "scalars")), map_location="cpu"
    )


def describe(folder: Path, ours: bool) -> str:
    report = {}
    for path in sorted(folder.rglob("*.*")):
        if path.suffix == ".json" or path.stem.startswith("refused"):
            continue
        tensors = dict(leaves(load(path, ours)))
        for value in tensors.values() if ours else ():
            is_torch = isinstance(value, torch.Tensor)
            assert value.is_contiguous() if is_torch else value.flags.c_contiguous, path
        names = {name: summary(value) for name, value in tensors.items()}
        report[path.relative_to(folder).as_posix()] = names
    return json.dumps(report, indent=1) + "\n"


def views(base: torch.Tensor) -> dict[str, torch.Tensor]:
    """Ways to look at one storage of shape (2, 3, 2, 2)."""
    return {
        "whole": base,
        "channels_last": base.contiguous(memory_format=torch.channels_last),
        "transposed": base.permute(3, 2, 1, 0),
        "sliced": base[1:, ::2, :, 1],
        "broadcast": base[0, :, :1, 0].expand(2, 3, 2),
        "windows": base.flatten()[3:9].unfold(0, 3, 1),
        "scalar": base[1, 2, 1, 0],
        "empty": base[2:, 3:],
    }


def checkpoint() -> dict[Any, Any]:
    base = torch.arange(24, dtype=torch.int16).reshape(2, 3, 2, 2)
    torch.manual_seed(0)
    return {
        "model": torch.nn.Linear(2, 1).state_dict(),
        "views": views(base),
        "parameter": torch.nn.Parameter(torch.tensor([1.5, -2.0], dtype=torch.bfloat16)),
        "state": {0: [torch.tensor([True, False]), (torch.tensor(7),)]},
        "epoch": 3,
        "seed": -(2**70),
        "loss": 0.25,
        "note": "naïve",
        "unset": None,
    }


def scalars() -> dict[Any, Any]:
    return {
        "weight": torch.ones(2),
        "miou": np.float64(0.75),
        "loss": np.float32(0.5),
        "rate": np.float16(-0.25),
        "step": np.int32(-7),
        "seed": np.uint64(2**64 - 1),
        "best": np.True_,
        "names": {np.int64(3): np.str_("naïve")},
    }


def write_fixtures(folder: Path) -> None:
    matrix = np.array([[1, 0, 4], [0, 5, 3]])
    np.save(folder / "matrix.npy", matrix)
    np.save(folder / "fortran_big.npy", np.asfortranarray(matrix.astype(">f4")))
    arrays: dict[str, Any] = {"x": matrix.T.astype("f4"), "y": np.array([True, False, True])}
    np.savez(folder / "stored.npz", **arrays)
    np.savez_compressed(folder / "deflated.npz", **arrays)
    np.savez(folder / "refused_strings.npz", x=matrix, names=np.array(["a", "bc"]))
    scipy.sparse.save_npz(folder / "csc.npz", scipy.sparse.csc_matrix(matrix))
    scipy.sparse.save_npz(folder / "coo.npz", scipy.sparse.coo_array(matrix))
    unsorted = scipy.sparse.csr_array(([3.0, 1, 1, 5, 3], [2, 0, 2, 1, 2], [0, 3, 5]))
    scipy.sparse.save_npz(folder / "csr_repeats.npz", unsorted, compressed=False)
    tensors = {"w": torch.tensor(matrix), "b": torch.ones(3, dtype=torch.bfloat16)}
    safetensors.torch.save_file(tensors, folder / "weights.safetensors", {"format": "pt"})

    torch.save(torch.tensor(matrix), folder / "matrix.pt")
    torch.save(checkpoint(), folder / "checkpoint.pt")
    torch.save(checkpoint(), folder / "protocol5.pt", pickle_protocol=5)
    torch.save(checkpoint(), folder / "legacy.pt", _use_new_zipfile_serialization=False)
    torch.save(scalars(), folder / "scalars.pt")
    mixed = {
        "good": torch.ones(2),
        "args": argparse.Namespace(rate=0.1),
        "sparse": torch.eye(2).to_sparse(),
        "complex": torch.ones(1, dtype=torch.complex64),
        "meta": torch.ones(1, device="meta"),
        "negated": torch.ones(1)._neg_view(),
    }
    torch.save(mixed, folder / "refused_objects.pt")
    (folder / "expected.json").write_text(describe(folder, ours=False))


def write_variety(folder: Path) -> None:
    noise = np.random.default_rng(0).uniform(0, 100, (2, 3, 2, 2)) // 1 % 50
    for code in NUMPY_TYPES:
        for order, version in [("<", 1), (">", 2), ("<", 3)]:
            base = noise.astype(order + code)
            layouts = {"c": base, "f": base.T, "scalar": base[0, 0, 0, 0, ...], "empty": base[:0]}
            for name, array in layouts.items():
                with (folder / f"{code}_{name}_v{version}.npy").open("wb") as file:
                    np.lib.format.write_array(file, array, (version, 0))
    arrays: dict[str, Any] = {code: noise.astype(">" + code).T for code in NUMPY_TYPES}
    np.savez(folder / "stored.npz", noise, **arrays)
    arrays["größe/a"] = noise
    np.savez_compressed(folder / "deflated.npz", **arrays)
    np.savez(folder / "nothing.npz")
    for kind in ["csr", "csc", "coo"]:
        sparse = scipy.sparse.random(40, 30, density=0.1, format=kind, rng=0)
        scipy.sparse.save_npz(folder / f"{kind}.npz", sparse)

    typed = {code: torch.from_numpy(noise.astype(code)) for code in NUMPY_TYPES}
    typed["bf16"] = typed["f4"].bfloat16()
    typed["e4m3"] = typed["f4"].to(torch.float8_e4m3fn)
    typed["e5m2"] = typed["f4"].to(torch.float8_e5m2)
    safetensors.torch.save_file(typed, folder / "types.safetensors")
    tagged = torch.ones(2)
    tagged.tag = "an attribute"
    parameter = torch.nn.Parameter(torch.ones(3))
    parameter.tag = "an attribute"
    model = torch.nn.Sequential(torch.nn.Conv2d(2, 3, 2), torch.nn.BatchNorm2d(3))
    model = model.to(memory_format=torch.channels_last)
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimiser, [3, 5])
    model(torch.ones(2, 2, 3, 3)).sum().backward()
    optimiser.step()
    content = {
        "types": {code: views(base) for code, base in typed.items()},
        "states": [model.state_dict(), optimiser.state_dict(), schedule.state_dict()],
        "tagged": [tagged, parameter],
        "grouped": collections.defaultdict(list, a=[torch.ones(1)]),
        "plain": [{1, 2}, frozenset("a"), b"\xff", b"", torch.Size([2]), torch.float16],
        "device": torch.device("cuda:1"),
        "scalars": scalars(),
    }
    for protocol in range(2, 6):
        torch.save(content, folder / f"protocol{protocol}.pt", pickle_protocol=protocol)
    # torch cannot load its own legacy files of the types that have no storage class.
    classless = ("u2", "u4", "u8", "e4m3", "e5m2")
    content["types"] = {c: views(t) for c, t in typed.items() if c not in classless}
    for protocol in range(2, 6):
        path = folder / f"protocol{protocol}_legacy.pt"
        torch.save(content, path, pickle_protocol=protocol, _use_new_zipfile_serialization=False)
    torch.save(typed["f4"].permute(1, 0, 3, 2), folder / "bare.pt")
    with (
        zipfile.ZipFile(folder / "protocol2.pt") as stored,
        zipfile.ZipFile(folder / "protocol2_repacked.pt", "w", zipfile.ZIP_DEFLATED) as packed,
    ):
        for name in stored.namelist():
            if not name.endswith(".format_version"):
                packed.writestr(name, stored.read(name))
    torch.serialization.set_crc32_options(False)
    torch.save(typed["f4"], folder / "no_checksums.pt")


def write_float8(folder: Path) -> None:
    """Every code as float32, and the codes of the floats at and around every tie."""
    for dtype in (torch.float8_e4m3fn, torch.float8_e5m2):
        codes = torch.arange(256, dtype=torch.uint8).view(dtype)
        halves = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.float16).float()
        floats = torch.cat([halves, halves.nextafter(2 * halves), halves.nextafter(0 * halves)])
        floats = floats[floats.abs() <= torch.finfo(dtype).max]
        casts = {"codes": codes, "values": codes.float(), "floats": floats}
        name = str(dtype).removeprefix("torch.")
        torch.save({**casts, "rounded": floats.to(dtype)}, folder / f"{name}.pt")


def write_model(folder: Path) -> None:
    source = Path(os.environ["BOSKAGE_DOWNLOADS"], "all-MiniLM-L6-v2.safetensors")
    tensors = safetensors.torch.load_file(source)
    for name in ("bfloat16", "float16"):
        dtype = getattr(torch, name)
        cast = {key: t.to(dtype) if t.is_floating_point() else t for key, t in tensors.items()}
        safetensors.torch.save_file(cast, folder / f"{name}.safetensors", {"format": "pt"})
    shard_of = {key: f"part-{at % 3}.bin" for at, key in enumerate(tensors)}
    for shard in set(shard_of.values()):
        torch.save({key: t for key, t in tensors.items() if shard_of[key] == shard}, folder / shard)
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": shard_of}))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    task, where = sys.argv[1], Path(sys.argv[2])
    writers = {
        "fixtures": write_fixtures,
        "variety": write_variety,
        "float8": write_float8,
        "model": write_model,
    }
    if task in writers:
        writers[task](where)
    is_described = task in ("variety", "describe", "check-ours")
    print(describe(where, ours=task == "check-ours") if is_described else "{}")
