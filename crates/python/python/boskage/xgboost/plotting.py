"""Charts of importance, which need matplotlib, and drawings of trees, which need Graphviz."""

import io
from typing import Any

from ._booster import Booster, Path
from ._booster.dump import to_dot


def _booster_of(model: Any) -> Booster:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    if not isinstance(booster, Booster):
        raise ValueError(f"expected a Booster or a fitted estimator, not {type(model).__name__}")
    return booster


def _axes(given: Any) -> Any:
    from matplotlib import pyplot

    return pyplot.subplots()[1] if given is None else given


def plot_importance(
    booster: Any,
    ax: Any = None,
    height: float = 0.2,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Importance score",
    ylabel: str | None = "Features",
    fmap: Path = "",
    importance_type: str = "weight",
    max_num_features: int | None = None,
    grid: bool = True,
    show_values: bool = True,
    values_format: str = "{v}",
    **kwargs: Any,
) -> Any:
    """Draws a bar for each feature of a booster, an estimator or a dict, and returns the axes.

    Further arguments go to matplotlib's `barh`.
    """
    is_dict = isinstance(booster, dict)
    scores = booster if is_dict else _booster_of(booster).get_score(fmap, importance_type)
    if not scores:
        raise ValueError("there is no importance to plot, because no tree has a split")
    names = sorted(scores, key=scores.__getitem__)[-(max_num_features or 0) :]
    lengths = [scores[name] for name in names]

    ax = _axes(ax)
    bars = ax.barh(range(len(names)), lengths, height=height, tick_label=names, **kwargs)
    if show_values:
        ax.bar_label(bars, [values_format.format(v=length) for length in lengths], padding=3)
    room_for_values = 1.1
    ax.set_xlim(xlim or (0, room_for_values * max(lengths)))
    ax.set_ylim(ylim or (-1, len(names)))
    captions = {"title": title, "xlabel": xlabel, "ylabel": ylabel}
    ax.set(**{place: text for place, text in captions.items() if text is not None})
    ax.grid(grid)
    return ax


def to_graphviz(
    booster: Any,
    fmap: Path = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    yes_color: str | None = None,
    no_color: str | None = None,
    condition_node_params: dict[str, Any] | None = None,
    leaf_node_params: dict[str, Any] | None = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> Any:
    """The tree at `tree_idx`, formerly `num_trees`, as a `graphviz.Source`.

    Further arguments are attributes of the graph.
    """
    from graphviz import Source

    styles = {
        "graph": kwargs | ({"rankdir": rankdir} if rankdir else {}),
        "split": condition_node_params or {},
        "leaf": leaf_node_params or {},
        "yes": {"color": yes_color} if yes_color else {},
        "no": {"color": no_color} if no_color else {},
    }
    tree = _booster_of(booster)._trees(fmap)[tree_idx if num_trees is None else num_trees]
    return Source(to_dot(tree, with_stats, styles))


def plot_tree(booster: Any, fmap: Path = "", *, ax: Any = None, **kwargs: Any) -> Any:
    """Draws `to_graphviz`, whose arguments it takes, on matplotlib's axes and returns them."""
    from matplotlib.image import imread

    picture = to_graphviz(booster, fmap, **kwargs).pipe(format="png")
    ax = _axes(ax)
    ax.imshow(imread(io.BytesIO(picture)))
    ax.set_axis_off()
    return ax
