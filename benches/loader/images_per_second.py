"""Times our loader beside torch's DataLoader with OpenCV, on the same files and cores.

Needs torch, opencv-python-headless and pillow, a folder laid out as PASCAL VOC is (JPEGImages and
SegmentationClass), and our side built first:

    cargo build --release -p boskage-datasets --features image --example images_per_second
"""

import argparse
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


ROTATE = {"type": "RandomRotate", "prob": 0.5, "degree": 30}
# Each case's image suffix, batch size and steps.
CASES: dict[str, tuple[str, int, list[Step]]] = {
    "train": (".jpg", 8, training([2048, 512], [512, 512])),
    "rotate": (".jpg", 8, training([2048, 512], [512, 512], ROTATE)),
    "evaluate": (".jpg", 1, [{"type": "Resize", "img_scale": [2048, 512]}, NORMALIZE]),
    "large": (".png", 2, training([2048, 1024], [512, 1024])),
}


def mosaics(voc: Path, out: Path) -> Path:
    """Tiles the photographs into PNGs of Cityscapes' size, keeping their fine detail."""
    for kind, suffix in [("JPEGImages", ".jpg"), ("SegmentationClass", ".png")]:
        (out / kind).mkdir()
        for mask in sorted((voc / "SegmentationClass").glob("*.png"))[:8]:
            tile = Image.open(voc / kind / (mask.stem + suffix))
            mosaic = tile.resize((2048, 1024))
            for number, left in enumerate(range(0, 2048, tile.width)):
                for top in range(-37 * number, 1024, tile.height):
                    mosaic.paste(tile, (left, top))
            mosaic.save(out / kind / mask.name)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voc", type=Path, help="every image in it needs a mask")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--binary", default="target/release/examples/images_per_second")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    commands = [[args.binary], [sys.executable, str(Path(__file__).with_name("torch_loader.py"))]]

    print(f"{'images a second':16}{'boskage':>9}{'torch':>9}{'ratio':>7}")
    for name in args.cases:
        suffix, batch_size, steps = CASES[name]
        with tempfile.TemporaryDirectory() as scratch:
            root = args.voc if suffix == ".jpg" else mosaics(args.voc, Path(scratch))
            dataset = {
                "type": "CustomDataset",
                "img_dir": str(root / "JPEGImages"),
                "img_suffix": suffix,
                "ann_dir": str(root / "SegmentationClass"),
                "pipeline": [{"type": "LoadImageFromFile"}, {"type": "LoadAnnotations"}, *steps],
            }
            times = max(100_000 // len(list((root / "JPEGImages").iterdir())), 1)
            config = Path(scratch, "config.json")
            repeated = {"type": "RepeatDataset", "times": times, "dataset": dataset}
            config.write_text(json.dumps(repeated))
            words = [str(word) for word in (config, batch_size, args.workers, args.seconds)]
            runs = [
                [float(subprocess.check_output(command + words)) for command in commands]
                for _ in range(args.repeats)
            ]
        ours, theirs = (statistics.median(rates) for rates in zip(*runs, strict=True))
        print(f"{name:16}{ours:9.0f}{theirs:9.0f}{ours / theirs:7.1f}", flush=True)


if __name__ == "__main__":
    main()
