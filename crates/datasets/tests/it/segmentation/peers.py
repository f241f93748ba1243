"""Writes what Pillow and OpenCV make of real images, for peers.rs to compare.

Usage: peers.py SEGMENTATION_DATA OUT. OUT/cases.json lists the cases; each has
a data set config, a tolerance, and the raw arrays of the outcomes it may give.
"""

import json
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

Json = dict[str, Any]
Array = Any

data, out = Path(sys.argv[1]), Path(sys.argv[2])
cases: list[Json] = []


def add(
    image: Path,
    mask: Path | None,
    steps: list[Json],
    outcomes: list[tuple[Array, Array]],
    *,
    most: float = 0,
    mean: float = 0,
    mask_share: float = 0,
) -> None:
    """Records a case: `most` and `mean` bound the error in levels."""
    name = str(len(cases))
    for number, (bgr, labels) in enumerate(outcomes):
        bgr.transpose(2, 0, 1).astype("<f4").tofile(out / f"{name}-{number}.image")
        np.asarray(labels).astype("<f4").tofile(out / f"{name}-{number}.mask")
    folder = out / name
    folder.mkdir()
    (folder / "a.image").write_bytes(image.read_bytes())
    if mask:
        (folder / "a.mask").write_bytes(mask.read_bytes())
    loading = [{"type": "LoadImageFromFile"}, {"type": "LoadAnnotations"}]
    config = {
        "type": "CustomDataset",
        "img_dir": str(folder),
        "img_suffix": ".image",
        "ann_dir": str(folder) if mask else None,
        "seg_map_suffix": ".mask",
        "pipeline": loading[: 2 if mask else 1] + steps,
    }
    limits = {"most": most, "mean": mean, "mask_share": mask_share}
    what = f"{image.name} {steps}"
    cases.append({"what": what, "config": config, "outcomes": len(outcomes), **limits})


def read(path: Path) -> Array:
    return cv2.imread(str(path))


# JPEG decoders may differ in their rounding and in how they enlarge the colour planes.
JPEG: Json = {"most": 8, "mean": 0.5}
photos = sorted((data / "voc/JPEGImages").glob("*.jpg"))
masks = [data / f"voc/SegmentationClass/{photo.stem}.png" for photo in photos]
pseudo = data / "pseudo_dataset"
pairs = [
    *zip(photos, masks, strict=True),
    (pseudo / "imgs/00001_img.jpg", pseudo / "gts/00001_gt.png"),
]
for photo, mask in pairs:
    add(photo, mask, [], [(read(photo), Image.open(mask))], **JPEG)

box = (190, 90, 297, 171)
small, small_mask = out / "small.png", out / "small-mask.png"
Image.open(photos[0]).crop(box).save(small)
Image.open(masks[0]).crop(box).save(small_mask)
bgr, labels = read(small), np.asarray(Image.open(small_mask))

forms: list[tuple[str, Json]] = [
    ("RGB", {"progressive": True}),
    ("RGB", {"subsampling": 0}),
    ("RGB", {"subsampling": 1, "restart_marker_rows": 1}),
    ("RGB", {"keep_rgb": True}),
    ("L", {}),
    ("L", {"progressive": True}),
    ("CMYK", {}),
]
for orientation in range(1, 9):
    exif = Image.Exif()
    exif[0x0112] = orientation
    forms.append(("RGB", {"exif": exif}))
for number, (mode, options) in enumerate(forms):
    path = out / f"{mode}-{number}.jpg"
    Image.open(small).convert(mode).save(path, **options)
    add(path, None, [], [(read(path), [])], most=8, mean=1.5 if mode == "CMYK" else 0.5)

# OpenCV interpolates in fixed point, which can round the other way.
for size in [(251, 190), (64, 50), (107, 30), (19, 200)]:
    resized = cv2.resize(bgr, size, interpolation=cv2.INTER_LINEAR)
    nearest = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST)
    step = {"type": "Resize", "img_scale": size, "keep_ratio": False, "nearest": "floor"}
    add(small, small_mask, [step], [(resized, nearest)], most=1, mean=0.2)

# Some OpenCV versions place a warp's sources to 1/32 of a pixel, which shows on edges.
for degrees in [17, -100]:
    height, width = labels.shape
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), -degrees, 1)
    turned = cv2.warpAffine(bgr, turn, (width, height))
    nearest = cv2.warpAffine(
        labels, turn, (width, height), flags=cv2.INTER_NEAREST, borderValue=255
    )
    step = {"type": "RandomRotate", "prob": 1, "degree": [degrees, degrees]}
    add(small, small_mask, [step], [(turned, nearest)], most=6, mean=0.3, mask_share=0.001)


def through_hsv(saturation: float, hue: int) -> tuple[Array, Array]:
    """Float HSV, since OpenCV's 8-bit hue is itself up to a degree off."""
    hsv: Array = cv2.cvtColor(bgr.astype(np.float32) / 255, cv2.COLOR_BGR2HSV)
    hsv[..., 0] = (hsv[..., 0] + 2 * hue) % 360
    hsv[..., 1] = np.minimum(hsv[..., 1] * saturation, 1)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR) * 255, labels


neutral = {"type": "PhotoMetricDistortion", "brightness_delta": 0, "contrast_range": [1, 1]}
for factor, delta in [(0.5, 0), (1.5, 0), (1, 18)]:
    step = {**neutral, "saturation_range": [factor, factor], "hue_delta": delta}
    outcomes = [through_hsv(factor, hue) for hue in range(-delta, delta + 1) if hue or not delta]
    add(small, small_mask, [step], [(bgr, labels), *outcomes], most=0.51, mean=0.3)

(out / "cases.json").write_text(json.dumps(cases))
