"""Times our loader beside torch's DataLoader with OpenCV, on the same files and cores.

Needs torch, opencv-python-headless and pillow, a folder of a few hundred JPEG photographs, and our
side built first:

    cargo build --release -p boskage-datasets --features image --example images_per_second
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image

Step = dict[str, Any]
NORMALIZE = {"type": "Normalize", "mean": [123.675, 116.28, 103.53], "std": [58.395, 57.12, 57.375]}


def training(scale: list[int], crop: list[int], *extra: Step) -> list[Step]:
    """mmsegmentation's usual training steps."""
    return [
        {"type": "Resize", "img_scale": scale, "ratio_range": [0.5, 2.0]},
        {"type": "RandomCrop", "crop_size": crop, "cat_max_ratio": 0.75},
        {"type": "RandomFlip", "prob": 0.5},
        *extra,
        {"type": "PhotoMetricDistortion"},
        NORMALIZE,
        {"type": "Pad", "size": crop},
    ]


MOSAICS = 8
ROTATE = {"type": "RandomRotate", "prob": 0.5, "degree": 30}
# Each case's kind of image, batch size and steps.
CASES: dict[str, tuple[str, int, list[Step]]] = {
    "train": ("jpg", 8, training([2048, 512], [512, 512])),
    "rotate": ("jpg", 8, training([2048, 512], [512, 512], ROTATE)),
    "evaluate": ("jpg", 1, [{"type": "Resize", "img_scale": [2048, 512]}, NORMALIZE]),
    "large": ("png", 2, training([2048, 1024], [512, 1024])),
}


def write_mask(photo: Image.Image, path: Path) -> None:
    """Six classes in smooth regions, from the photograph's brightness."""
    blurred = photo.convert("L").resize((12, 12)).resize(photo.size, Image.Resampling.BICUBIC)
    blurred.point(lambda level: level // 43).save(path)


def prepare(photos: Path, out: Path) -> None:
    """Gives each photograph a mask, and tiles them into PNGs of Cityscapes' size."""
    paths = sorted(path for path in photos.iterdir() if path.suffix.lower() in (".jpg", ".jpeg"))
    for folder in ("jpg", "jpg-masks", "png", "png-masks"):
        (out / folder).mkdir()
    for number, path in enumerate(paths):
        (out / f"jpg/{number}.jpg").symlink_to(path.resolve())
        write_mask(Image.open(path), out / f"jpg-masks/{number}.png")
    tiles = itertools.cycle(paths)
    for number in range(MOSAICS):
        mosaic = Image.new("RGB", (2048, 1024))
        for corner in itertools.product(range(0, 2048, 256), range(0, 1024, 256)):
            mosaic.paste(Image.open(next(tiles)), corner)
        mosaic.save(out / f"png/{number}.png")
        write_mask(mosaic, out / f"png-masks/{number}.png")


def write_config(root: Path, kind: str, steps: list[Step]) -> Path:
    dataset = {
        "type": "CustomDataset",
        "img_dir": str(root / kind),
        "img_suffix": f".{kind}",
        "ann_dir": str(root / f"{kind}-masks"),
        "exif_orientation": "ignore",
        "pipeline": [{"type": "LoadImageFromFile"}, {"type": "LoadAnnotations"}, *steps],
    }
    times = max(100_000 // len(list((root / kind).iterdir())), 1)
    config = root / "config.json"
    config.write_text(json.dumps({"type": "RepeatDataset", "times": times, "dataset": dataset}))
    return config


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--binary", default="target/release/examples/images_per_second")
    parser.add_argument("--workers", nargs="+", type=int, default=[0, 2])
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    commands = [[args.binary], [sys.executable, str(Path(__file__).with_name("torch_loader.py"))]]

    print(f"{'images a second':16}{'workers':>8}{'boskage':>9}{'torch':>9}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        prepare(args.photos, Path(scratch))
        for name, workers in itertools.product(args.cases, args.workers):
            kind, batch_size, steps = CASES[name]
            config = write_config(Path(scratch), kind, steps)
            words = [str(word) for word in (config, batch_size, workers, args.seconds)]
            runs = [
                [float(subprocess.check_output(command + words)) for command in commands]
                for _ in range(args.repeats)
            ]
            ours, theirs = (statistics.median(rates) for rates in zip(*runs, strict=True))
            print(f"{name:16}{workers:8}{ours:9.0f}{theirs:9.0f}{ours / theirs:7.1f}", flush=True)


if __name__ == "__main__":
    main()
