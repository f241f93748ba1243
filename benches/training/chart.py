"""Draws the results that `cargo xtask bench` kept: chart.py RESULTS_FOLDER > chart.svg"""

import json
import sys
from pathlib import Path

from job import SHAPES

LEFT, ROW, UNIT, LONGEST = 100, 20, 90, 5


def ratio(folder: Path, shape: str) -> float | None:
    """The fastest peer's time over ours, if both were measured."""
    results = {path.stem: json.loads(path.read_text()) for path in folder.glob(f"{shape}-*.json")}
    ours = results.pop(f"{shape}-boskage", None)
    if not ours or not results:
        return None
    return float(min(peer["net_seconds"] for peer in results.values()) / ours["seconds"])


def main() -> None:
    ratios = {shape: found for shape in SHAPES if (found := ratio(Path(sys.argv[1]), shape))}
    width, height = LEFT + UNIT * LONGEST + 60, ROW * (len(ratios) + 3)
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"', end=" ")
    print('font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>')
    print(f'<text x="{LEFT}" y="{ROW}">Times as fast as the fastest peer</text>')
    for times in 1, 2:
        x = LEFT + UNIT * times
        print(f'<path d="M{x} {ROW + 6}V{height - ROW}" stroke="#999"/>')
        print(f'<text x="{x}" y="{height - 6}" text-anchor="middle">{times}x</text>')
    for row, shape in enumerate(sorted(ratios, key=ratios.__getitem__)):
        y, length = ROW * (row + 2), round(UNIT * min(ratios[shape], LONGEST))
        print(f'<text x="{LEFT - 6}" y="{y + 4}" text-anchor="end">{shape}</text>')
        print(f'<path d="M{LEFT} {y}h{length}" stroke="#3a7d44" stroke-width="14"/>')
        print(f'<text x="{LEFT + length + 4}" y="{y + 4}">{ratios[shape]:.2f}</text>')
    print("</svg>")


if __name__ == "__main__":
    main()
