"""Prints the images a second of torch's DataLoader running one of our configs with OpenCV.

Usage: torch_loader.py CONFIG BATCH WORKERS SECONDS

The steps give mmsegmentation's results by the fastest OpenCV calls that we know: lookup tables
for the colour changes, a histogram for the crop, and one round trip through HSV.
"""

import itertools
import json
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image

Array = Any
Step = dict[str, Any]
Pair = tuple[Array, Array]
LEVELS = np.arange(256, dtype=np.float32)


def resize(image: Array, mask: Array, step: Step) -> Pair:
    ratio = random.uniform(*step.get("ratio_range", (1, 1)))
    short, long = sorted(int(side * ratio) for side in step["img_scale"])
    factor = min(long / max(mask.shape), short / min(mask.shape))
    size = [int(side * factor + 0.5) for side in mask.shape[::-1]]
    return cv2.resize(image, size), cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST)


def crop(image: Array, mask: Array, step: Step) -> Pair:
    for draw in range(11):
        starts = [
            random.randint(0, max(n - m, 0))
            for n, m in zip(mask.shape, step["crop_size"], strict=True)
        ]
        window = tuple(slice(at, at + n) for at, n in zip(starts, step["crop_size"], strict=True))
        if draw < 10:
            counts: Array = cv2.calcHist([mask[window]], [0], None, [255], [0, 255])
            if counts.max() < step["cat_max_ratio"] * counts.sum():
                break
    return image[window], mask[window]


def flip(image: Array, mask: Array, step: Step) -> Pair:
    if random.random() >= step["prob"]:
        return image, mask
    return cv2.flip(image, 1), cv2.flip(mask, 1)


def rotate(image: Array, mask: Array, step: Step) -> Pair:
    if random.random() >= step["prob"]:
        return image, mask
    height, width = mask.shape
    degrees = random.uniform(-step["degree"], step["degree"])
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    mask = cv2.warpAffine(mask, turn, (width, height), flags=cv2.INTER_NEAREST, borderValue=255)
    return cv2.warpAffine(image, turn, (width, height)), mask


def table(factor: float = 1, shift: float = 0) -> Array:
    return np.clip(LEVELS * factor + shift, 0, 255).astype(np.uint8)


def jitter(image: Array, mask: Array, _: Step) -> Pair:
    brightness, contrast, saturation, hue, early = (random.random() < 0.5 for _ in range(5))
    if brightness:
        image = cv2.LUT(image, table(shift=random.uniform(-32, 32)))
    if contrast and early:
        image = cv2.LUT(image, table(random.uniform(0.5, 1.5)))
    if saturation or hue:
        hues = ((LEVELS + hue * random.randint(-18, 18)) % 180).astype(np.uint8)
        tables = np.dstack([hues, table(random.uniform(0.5, 1.5) if saturation else 1), table()])
        hsv = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_BGR2HSV), tables)
        image = cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)
    if contrast and not early:
        image = cv2.LUT(image, table(random.uniform(0.5, 1.5)))
    return image, mask


def normalize(image: Array, mask: Array, step: Step) -> Pair:
    """Also puts the channels first, which is cheapest while they are bytes."""
    planes = np.stack(cv2.split(image)[::-1]).astype(np.float32)
    planes -= np.array(step["mean"], np.float32)[:, None, None]
    planes *= 1 / np.array(step["std"], np.float32)[:, None, None]
    return planes, mask


def pad(image: Array, mask: Array, step: Step) -> Pair:
    margins = [
        (0, max(wanted - side, 0)) for wanted, side in zip(step["size"], mask.shape, strict=True)
    ]
    if margins == [(0, 0), (0, 0)]:
        return image, mask
    return np.pad(image, [(0, 0), *margins]), np.pad(mask, margins, constant_values=255)


STEPS: dict[str, Callable[[Array, Array, Step], Pair]] = {
    "Resize": resize,
    "RandomCrop": crop,
    "RandomFlip": flip,
    "RandomRotate": rotate,
    "PhotoMetricDistortion": jitter,
    "Normalize": normalize,
    "Pad": pad,
}


class Folder:
    def __init__(self, config: Step) -> None:
        self.times, self.config = config["times"], config["dataset"]
        self.images = sorted(Path(self.config["img_dir"]).glob("*" + self.config["img_suffix"]))

    def __len__(self) -> int:
        return int(len(self.images) * self.times)

    def __getitem__(self, index: int) -> Pair:
        path = self.images[index % len(self.images)]
        image = cv2.imread(str(path), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
        mask = np.asarray(Image.open(Path(self.config["ann_dir"], path.stem + ".png")))
        for step in self.config["pipeline"][2:]:
            image, mask = STEPS[step["type"]](image, mask, step)
        return torch.from_numpy(image), torch.from_numpy(mask[None].astype(np.int64))


def main() -> None:
    folder: Any = Folder(json.loads(Path(sys.argv[1]).read_text()))
    batch_size, workers, seconds = int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4])
    # The workers are the parallelism; more threads would only compete with them.
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    context = "fork" if workers else None
    loader = torch.utils.data.DataLoader(
        folder, batch_size, shuffle=True, num_workers=workers, multiprocessing_context=context
    )
    batches = iter(loader)
    for _ in itertools.islice(batches, 2 * workers + 2):
        pass
    start, images = time.perf_counter(), 0
    for batch, _ in batches:
        images += len(batch)
        if time.perf_counter() - start > seconds:
            break
    print(f"{images / (time.perf_counter() - start):.1f}")


if __name__ == "__main__":
    main()
