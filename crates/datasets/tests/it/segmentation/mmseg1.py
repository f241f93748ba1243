"""Writes mmseg1.json: small configs, and every mask that mmsegmentation 1.x makes from each.

Needs mmsegmentation 1.2, mmcv-lite, mmengine and torch. The folder is `Folder::pseudo_dataset`.
"""

import json
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import numpy as np
from PIL import Image

Json = dict[str, Any]
MASK = {"type": "LoadAnnotations"}
DRAWS = 400


def resize(kind: str = "Resize", **keys: Any) -> Json:
    return {"type": kind, **keys}


# Each case's keys, and the steps between loading the image and packing.
CASES: list[tuple[Json, list[Json]]] = [
    ({"ann_file": "splits/val.txt", "test_mode": True}, [MASK]),
    ({"ann_file": "", "indices": -2, "reduce_zero_label": True}, [MASK]),
    ({"indices": [3, -5], "serialize_data": False, "backend_args": None}, [MASK]),
    ({"type": "CityscapesDataset", "metainfo": {"classes": ["wall", "road"]}}, [MASK]),
    ({"indices": 2}, [MASK, resize(scale=(30, 50))]),
    ({}, [MASK, resize(scale=(30, 50), keep_ratio=True, interpolation="bilinear")]),
    ({}, [MASK, resize(scale=17)]),
    ({}, [MASK, resize(scale_factor=(0.66, 1.52))]),
    ({}, [MASK, resize(scale_factor=0.73, keep_ratio=True)]),
    ({}, [resize(scale=(64, 16), keep_ratio=True), MASK]),
    ({}, [MASK, resize("RandomResize", scale=(8, 5), ratio_range=(1.0, 2.0))]),
    ({}, [MASK, resize("RandomResize", scale=(32, 8), ratio_range=(0.5, 2.0), keep_ratio=True)]),
    ({}, [MASK, resize("RandomResize", scale=[(9, 20), (11, 19)])]),
    ({}, [MASK, resize("RandomChoiceResize", scales=[(9, 20), (30, 12)])]),
    ({}, [MASK, resize("ResizeShortestEdge", scale=31, max_size=99)]),
    (
        {},
        [
            MASK,
            resize(
                "RandomChoiceResize",
                scales=[13, 29, 50],
                resize_type="ResizeShortestEdge",
                max_size=61,
            ),
        ],
    ),
    ({}, [MASK, resize(scale=(7, 5)), {"type": "RandomCrop", "crop_size": 4}]),
    ({}, [MASK, {"type": "RandomFlip", "prob": 0.5, "direction": "vertical"}]),
    ({}, [MASK, {"type": "CenterCrop", "crop_size": (21, 11)}]),
    ({}, [MASK, {"type": "Pad", "size": (50, 30), "pad_val": {"img": 3, "seg": 9}}]),
]


def write_folder(root: Path) -> None:
    for name in ("imgs", "gts", "splits"):
        (root / name).mkdir()
    y, x = np.mgrid[:24, :40]
    for index in range(5):
        Image.new("RGB", (40, 24)).save(root / f"imgs/{index:05}_img.jpg")
        labels = ((y // 8 + x // 10) % 4 + index).astype(np.uint8)
        Image.fromarray(labels).save(root / f"gts/{index:05}_gt.png")
    (root / "splits/val.txt").write_text("00004\n")


def outcome(sample: Json) -> str:
    """The sizes of the image and the mask, and the mask's CRC-32."""
    mask = sample["data_samples"].gt_sem_seg.data.numpy().astype(np.uint8)
    sizes = [*sample["inputs"].shape[1:], *mask.shape[1:]]
    return " ".join(str(number) for number in [*sizes, zlib.crc32(mask.tobytes())])


def main() -> None:
    # Its models import compiled operators, which mmcv-lite lacks and data sets never call.
    sys.modules["mmcv.ops"] = MagicMock()
    from mmseg.registry import DATASETS
    from mmseg.utils import register_all_modules

    register_all_modules()
    np.random.seed(0)
    lines = []
    with tempfile.TemporaryDirectory() as root:
        write_folder(Path(root))
        for keys, steps in CASES:
            config = {
                "type": "BaseSegDataset",
                "data_prefix": {"img_path": "imgs", "seg_map_path": "gts"},
                "img_suffix": "_img.jpg",
                "seg_map_suffix": "_gt.png",
                "metainfo": {"classes": list("abcdefgh")},
                "pipeline": [{"type": "LoadImageFromFile"}, *steps, {"type": "PackSegInputs"}],
                **keys,
            }
            dataset = DATASETS.build({**config, "data_root": root})
            outcomes = sorted({outcome(dataset[0]) for _ in range(DRAWS)})
            lines.append(json.dumps({"config": config, "len": len(dataset), "outcomes": outcomes}))
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
