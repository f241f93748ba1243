"""Trees in XGBoost's readable forms: text, JSON, Graphviz and a frame."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._errors import XGBoostError

_FRAME_TYPES = {
    "Tree": "Int64",
    "Target": "Int64",
    "Node": "Int64",
    "ID": "string",
    "Feature": "string",
    "Split": "Float64",
    "Yes": "string",
    "No": "string",
    "Missing": "string",
    "Gain": "Float64",
    "Cover": "Float64",
    "Category": "object",
}


class Legend(NamedTuple):
    """The features' names and types; either list may be empty."""

    names: list[str]
    types: list[str]

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Legend":
        """From a feature map, whose lines give each column's number, name and type."""
        try:
            with open(os.path.expanduser(path), encoding="utf-8") as file:
                lines = [line.split() for line in file if line.strip()]
        except OSError as error:
            raise XGBoostError(f"cannot read the feature map {path}: {error.strerror}") from error
        for column, fields in enumerate(lines):
            if len(fields) != 3 or fields[0] != str(column):
                raise XGBoostError(f"{path}: expected {column}, a name and a type, not {fields}")
        return cls([fields[1] for fields in lines], [fields[2] for fields in lines])

    def name(self, column: int) -> str:
        return self.names[column] if column < len(self.names) else f"f{column}"

    def type(self, column: int) -> str:
        return self.types[column] if column < len(self.types) else "q"


@dataclass(slots=True)
class Split:
    feature: str
    left: int
    right: int
    missing: int
    yes: int
    no: int
    gain: float
    threshold: float | None = None
    categories: list[int] | None = None

    @property
    def is_indicator(self) -> bool:
        """Whether it is shown as the bare name of a feature that is either present or absent."""
        return self.threshold is None and self.categories is None

    def question(self) -> str:
        name = json.dumps(self.feature, ensure_ascii=False)[1:-1]
        if self.categories is not None:
            return f"{name}:{{{','.join(map(str, self.categories))}}}"
        return name if self.threshold is None else f"{name}<{_number(self.threshold)}"


class Node(NamedTuple):
    split: Split | None
    # A list in a tree whose leaves are vectors.
    value: float | list[float]
    cover: float


class Tree(NamedTuple):
    output: int
    nodes: list[Node]

    def depth_first(self) -> Iterator[tuple[int, int, Node]]:
        """Each node's number, depth and contents."""
        waiting = [(0, 0)]
        while waiting:
            number, depth = waiting.pop()
            node = self.nodes[number]
            yield number, depth, node
            if node.split:
                waiting += [(node.split.right, depth + 1), (node.split.left, depth + 1)]


def trees_of(document: Mapping[str, Any], legend: Legend) -> list[Tree]:
    """The trees in a saved model."""
    forest = document["learner"]["gradient_booster"]["model"]
    trees = zip(forest["tree_info"], forest["trees"], strict=True)
    return [Tree(output, list(_nodes(arrays, legend))) for output, arrays in trees]


def _nodes(arrays: Mapping[str, Any], legend: Legend) -> Iterator[Node]:
    lists = (arrays[f"categories_{name}"] for name in ("nodes", "segments", "sizes"))
    sets = {
        node: arrays["categories"][start : start + size]
        for node, start, size in zip(*lists, strict=True)
    }
    width = int(arrays["tree_param"]["size_leaf_vector"])
    for number, left in enumerate(arrays["left_children"]):
        value, cover = arrays["split_conditions"][number], arrays["sum_hessian"][number]
        if left < 0:
            vector = arrays["base_weights"][number * width : (number + 1) * width]
            yield Node(None, vector if width > 1 else value, cover)
            continue
        right, column = arrays["right_children"][number], arrays["split_indices"][number]
        missing, present = (left, right) if arrays["default_left"][number] else (right, left)
        gain = arrays["loss_changes"][number]
        split = Split(legend.name(column), left, right, missing, left, right, gain)
        if number in sets:
            split.categories = sets[number]
            split.yes, split.no = right, left
        elif legend.type(column) == "i":
            split.yes, split.no = present, missing
        else:
            split.threshold = math.ceil(value) if legend.type(column) == "int" else value
        yield Node(split, value, cover)


def _number(value: float) -> str:
    """With the nine digits that tell any two float32 apart."""
    return f"{float(np.float32(value)):.9g}"


def _leaf(value: float | list[float]) -> str:
    return f"[{', '.join(map(_number, value))}]" if isinstance(value, list) else _number(value)


def write(tree: Tree, dump_format: str, with_stats: bool) -> str:
    if dump_format == "text":
        return "".join(_text_line(*entry, with_stats) for entry in tree.depth_first())
    if dump_format == "json":
        return _json(tree, 0, 0, with_stats)
    if dump_format == "dot":
        return to_dot(tree, with_stats)
    raise XGBoostError(f"dump_format cannot be {dump_format!r}: expected text, json or dot")


def _statistics(node: Node, with_stats: bool) -> dict[str, str]:
    if not with_stats:
        return {}
    gain = {"gain": _number(node.split.gain)} if node.split else {}
    return gain | {"cover": _number(node.cover)}


def _branches(split: Split) -> dict[str, str]:
    missing = {} if split.is_indicator else {"missing": str(split.missing)}
    return {"yes": str(split.yes), "no": str(split.no)} | missing


def _text_line(number: int, depth: int, node: Node, with_stats: bool) -> str:
    question = f"[{node.split.question()}] " if node.split else ""
    facts = _branches(node.split) if node.split else {"leaf": _leaf(node.value)}
    facts |= _statistics(node, with_stats)
    listed = ",".join(f"{name}={value}" for name, value in facts.items())
    return "\t" * depth + f"{number}:{question}{listed}\n"


def _json(tree: Tree, number: int, depth: int, with_stats: bool) -> str:
    node, indent = tree.nodes[number], "  " * (depth + 1)
    facts = {"nodeid": str(number)}
    if split := node.split:
        facts |= {"depth": str(depth), "split": json.dumps(split.feature, ensure_ascii=False)}
        if split.threshold is not None:
            facts["split_condition"] = _number(split.threshold)
        elif split.categories is not None:
            facts["split_condition"] = str(split.categories)
        facts |= _branches(split) | _statistics(node, with_stats)
        children = [_json(tree, at, depth + 1, with_stats) for at in (split.left, split.right)]
        facts["children"] = "[\n" + ",\n".join(children) + f"\n{indent}]"
    else:
        facts |= {"leaf": _leaf(node.value)} | _statistics(node, with_stats)
    listed = ", ".join(f'"{name}": {value}' for name, value in facts.items())
    return f"{indent}{{ {listed} }}"


def to_dot(
    tree: Tree, with_stats: bool, styles: Mapping[str, Mapping[str, Any]] | None = None
) -> str:
    """`styles` gives Graphviz's attributes for the "graph", "split", "leaf", "yes" and "no"."""
    defaults = {"graph": {"rankdir": "TB"}, "yes": {"color": "#FF0000"}, "no": {"color": "#0000FF"}}

    def attributes(part: str, **own: str) -> str:
        merged = {**own, **defaults.get(part, {}), **(styles or {}).get(part, {})}
        return "[ " + " ".join(f'{name}="{value}"' for name, value in merged.items()) + " ]"

    lines = [f"graph {attributes('graph')}"]
    for number, _, node in tree.depth_first():
        split = node.split
        label = [split.question() if split else f"leaf={_leaf(node.value)}"]
        label += [f"{name}={value}" for name, value in _statistics(node, with_stats).items()]
        text = "\\n".join(label)
        lines.append(f"{number} {attributes('split' if split else 'leaf', label=text)}")
        if split:
            for answer, child in (("yes", split.yes), ("no", split.no)):
                text = f"{answer}, missing" if child == split.missing else answer
                lines.append(f"{number} -> {child} {attributes(answer, label=text)}")
    return "digraph {\n" + "".join(f"    {line}\n" for line in lines) + "}"


def to_frame(trees: list[Tree]) -> Any:
    import pandas as pd

    rows = []
    for index, tree in enumerate(trees):
        has_vectors = any(isinstance(node.value, list) for node in tree.nodes)
        for number, (split, value, cover) in enumerate(tree.nodes):
            row: list[Any] = [number, f"{index}-{number}"]
            if split:
                children = [f"{index}-{child}" for child in (split.yes, split.no, split.missing)]
                row += [split.feature, split.threshold, *children]
                row += [split.gain, cover, split.categories]
                rows.append([index, None if has_vectors else tree.output, *row])
                continue
            for output, own in enumerate(
                value if isinstance(value, list) else [value], tree.output
            ):
                rows.append([index, output, *row, "Leaf", None, None, None, None, own, cover, None])
    return pd.DataFrame(rows, columns=list(_FRAME_TYPES)).astype(_FRAME_TYPES)


def threshold_histogram(trees: list[Tree], feature: str, bins: int | None) -> NDArray[Any]:
    splits = [node.split for tree in trees for node in tree.nodes if node.split]
    splits = [split for split in splits if split.feature == feature]
    if any(split.categories is not None for split in splits):
        raise ValueError(f"{feature!r} is categorical, so its splits have no thresholds")
    thresholds = [split.threshold for split in splits if split.threshold is not None]
    distinct = len(set(thresholds))
    counts, edges = np.histogram(
        thresholds, max(distinct if bins is None else min(bins, distinct), 1)
    )
    return np.column_stack([edges[1:], counts])[counts > 0]
