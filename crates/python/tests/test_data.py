import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from boskage import BoskageRegressor


def fit(X, y, **settings):
    return BoskageRegressor(n_estimators=30, learning_rate=0.3, **settings).fit(X, y)


@pytest.fixture(scope="module")
def model(frame, amounts):
    return fit(frame, amounts)


def unaligned(X):
    view = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    view[:] = X
    return view


MATRICES = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "unaligned": unaligned,
    "big-endian": lambda X: X.astype(">f8"),
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
    **{kind: lambda X, kind=kind: X.astype(kind) for kind in ["f2", "f8", "i1", "i8", "O"]},
    **{
        kind: getattr(sparse, kind)
        for kind in ["csr_matrix", "csc_array", "coo_array", "lil_array"]
    },
}


@pytest.mark.parametrize("convert", MATRICES.values(), ids=MATRICES)
def test_a_matrix_means_the_same_in_every_form(matrix, convert):
    X, y = np.round(3 * matrix[0]), matrix[1]
    reference = fit(X, y)
    assert_array_equal(reference.predict(convert(X)), reference.predict(X))
    assert_array_equal(reference.predict(convert(X[:1])), reference.predict(X)[:1])
    assert_array_equal(fit(convert(X), y).predict(X), reference.predict(X))


def with_chunks(frame):
    table = pa.Table.from_pandas(frame)
    return pa.concat_tables([table.slice(0, 3), table.slice(3)])


FRAMES = {
    "polars": pl.from_pandas,
    "arrow": with_chunks,
    "stream": lambda frame: with_chunks(frame).to_reader(),
    "nullable": pd.DataFrame.convert_dtypes,
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "records": lambda frame: frame.to_dict("records"),
    "zoned": lambda frame: frame.assign(
        joined=frame.joined.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    ),
}


@pytest.mark.parametrize("convert", FRAMES.values(), ids=FRAMES)
def test_a_frame_means_the_same_in_every_form(frame, amounts, model, convert):
    expected = model.predict(frame)
    assert_array_equal(model.predict(convert(frame)), expected)
    assert_array_equal(fit(convert(frame), amounts).predict(frame), expected)
    for row in range(12):
        assert model.predict(convert(frame[row : row + 1])) == expected[row]


def test_every_type_of_column_is_learnt_from(frame, amounts, model):
    assert model.feature_importances_.min() > 0.01
    assert model.score(frame, amounts) > 0.95


def test_columns_match_by_name_and_categories_by_value(frame, model):
    other = frame.iloc[:, ::-1].assign(
        plan=frame.plan.cat.set_categories(["new", "basic", "gold"]),
        city=frame.city.astype("category"),
        unreadable=1j,
    )
    assert_array_equal(model.predict(other), model.predict(frame))
    assert_array_equal(model.predict(frame.to_numpy()), model.predict(frame))
    unseen = model.predict(frame.assign(city="Rome"))
    assert_array_equal(unseen, model.predict(frame.assign(city=None)))


def test_an_array_of_a_frames_values_keeps_its_categories_and_dropped_columns():
    shops = np.tile([30, 10, 20], 50)
    frame = pd.DataFrame({"note": np.zeros(150), "shop": pd.Categorical(shops)})
    model = fit(frame, shops, drop="note")
    np.testing.assert_allclose(model.predict(frame.to_numpy(float)), shops, atol=0.1)
    assert_array_equal(model.feature_importances_, [0, 1])
    model.fit(frame, shops, eval_set=(frame.to_numpy(float), shops))
    assert model.summary_["validation"]["scores"]["rmse"] < 0.1


def test_numbered_columns_match_by_their_numbers(matrix):
    X, y = matrix
    model = fit(pd.DataFrame(X), y, drop=1)
    assert_array_equal(model.predict(pd.DataFrame(X)[[2, 0, 3, 1]]), model.predict(X))
    with pytest.raises(ValueError, match="no column 0"):
        fit(pd.DataFrame(X), y).predict(pd.DataFrame(X, columns=[4, 3, 2, 1]))


def test_after_a_fit_on_an_array_a_frame_matches_by_position(matrix):
    X, y = matrix
    frame = pd.DataFrame(X, columns=[2, 0, 3, 1])
    model = BoskageRegressor(n_estimators=30).fit(X, y, eval_set=(frame, y))
    assert model.summary_["validation"]["scores"]["rmse"] < 0.5
    assert_array_equal(model.predict(frame), model.predict(X))


def test_fractions_are_the_same_categories_in_either_precision():
    y = np.arange(160) % 4
    singles = pd.DataFrame({"c": np.float32([0.1, 0.2, 0.3, 0.4])[y]})
    forms = [singles, singles.astype("Float32"), singles.astype("category"), singles.astype(float)]
    for trained in forms[:3]:
        model = fit(trained, y, categorical=[0])
        for X in [*forms, pl.from_pandas(singles), singles.to_numpy()]:
            assert_array_equal(model.predict(X).round(), y)
            assert_array_equal(model.predict(X[:4]).round(), y[:4])


def test_a_declared_category_is_never_taken_for_a_missing_marker():
    y = np.arange(160) % 4
    frame = pd.DataFrame({"c": pd.Categorical(["NA", "N/A", "EU", None])[y]})
    assert_array_equal(fit(frame, y).predict(frame).round(), y)
    assert len(set(fit(frame, y, missing=["NA", pd.NA]).predict(frame))) == 3


def test_truth_values_match_the_categories_0_and_1():
    y = np.arange(160) % 2
    model = fit(pd.DataFrame({"c": pd.Categorical(y)}), y)
    assert_array_equal(model.predict(pd.DataFrame({"c": y == 1})).round(), y)
    with pytest.raises(TypeError, match="cannot be sparse"):
        model.predict(sparse.csr_array(y[:, np.newaxis]))


def test_zero_as_a_marker_and_dropped_columns_hold_for_sparse_rows(matrix):
    X, y = np.round(matrix[0]), matrix[1]
    rows = sparse.csr_array(X)
    assert_array_equal(fit(rows, y, missing=0).predict(rows), fit(X, y, missing=0).predict(X))
    assert fit(rows, y, drop=[2]).feature_importances_[2] == 0


@pytest.mark.parametrize("constraint", [{2: 1}, [0, 0, 1, 0]])
@pytest.mark.parametrize("convert", [np.asarray, lambda X: pd.DataFrame(X).add_prefix("c")])
def test_positions_count_dropped_columns_too(matrix, convert, constraint):
    X, y = matrix
    model = fit(convert(X), y, drop=[0], monotone_constraints=constraint)
    assert (model.predict(convert(X + [0, 0, 1, 0])) >= model.predict(convert(X))).all()


def test_a_stream_is_explained(frame, model):
    explanation = model.explain(with_chunks(frame[:20]).to_reader())
    assert_array_equal(explanation.data, model.explain(frame[:20]).data)


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_doubles_that_floats_would_merge_stay_apart(convert):
    seconds = 1.7e9 + np.arange(200.0)[:, np.newaxis] / 4
    late = np.arange(200) >= 100
    assert_array_equal(fit(convert(seconds), late).predict(convert(seconds)) > 0.5, late)


def test_ids_keep_every_digit():
    frame = pd.DataFrame({"shop": 2**60 + np.arange(120) % 3})
    y = np.arange(120) % 3
    model = fit(frame, y)
    assert_array_equal(model.predict(frame).round(), y)
    assert_array_equal(model.predict(frame[:3]).round(), y[:3])


@pytest.mark.parametrize(
    "values",
    [
        ["a", 1, 2.5, None, (1, 2), b"x"],
        ["1.5", "2", "n/a", "3", "4", "5"],
        [decimal.Decimal(at) / 4 for at in range(6)],
        [datetime.date(2020, 1, at + 1) for at in range(6)],
        [datetime.time(at) for at in range(6)],
        pd.period_range("2020-01", periods=6, freq="M"),
        pd.cut(range(6), 6),
        pd.Categorical(pd.date_range("2020-01-01", periods=6)),
        pd.arrays.SparseArray([0, 1, 2, 3, 4, 5]),
    ],
)
def test_odd_columns_are_learnt_from(values):
    y = np.arange(180) % 6
    frame = pd.DataFrame({"odd": values}).iloc[y]
    model = fit(frame, y)
    assert_array_equal(model.predict(frame).round(), y)
    assert_array_equal(model.predict(frame[:6]).round(), y[:6])


def test_odd_arrow_columns_are_learnt_from():
    y = np.arange(180) % 3
    frame = pl.DataFrame({"n": y}).select(
        nothing=None,
        price=pl.col("n").cast(pl.Decimal(8, 2)),
        day=pl.col("n").cast(pl.Date),
        size=pl.col("n").cast(pl.String).cast(pl.Enum(["2", "1", "0"])),
        inner=pl.struct("n"),
        huge=pl.col("n").cast(pl.Int128),
        boxed=pl.Series([(n,) for n in y], dtype=pl.Object),
    )
    for name in frame.columns[1:]:
        columns = frame.select("nothing", name)
        assert_array_equal(fit(columns, y).predict(columns).round(), y)


def test_markers_and_masks_are_missing(matrix):
    X, y = matrix
    gaps = np.where(X > 1, np.nan, X)
    marked = np.nan_to_num(gaps, nan=-999)
    expected = fit(gaps, y).predict(gaps)
    assert_array_equal(fit(marked, y, missing=-999).predict(marked), expected)
    assert_array_equal(fit(gaps, y).predict(np.ma.masked_greater(X, 1)), expected)
    assert_array_equal(fit(gaps, y).predict(list(np.ma.masked_greater(X, 1))), expected)
    frame = pd.DataFrame(marked).add_prefix("c")
    assert_array_equal(fit(frame, y, missing=-999).predict(frame), expected)


def test_batches_join_in_order(matrix):
    X, y = matrix
    model = BoskageRegressor(n_estimators=2).fit(X, y)
    assert_array_equal(model.predict(np.tile(X, (500, 1))), np.tile(model.predict(X), 500))
    assert model.predict(X[:0]).shape == (0,)


def test_pandas_needs_no_pyarrow(python):
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd
from boskage import BoskageClassifier
days = pd.date_range("2020", periods=40, tz="CET")
frame = pd.DataFrame({"word": ["up", "down"] * 20, "day": days})
print(*BoskageClassifier(n_estimators=9).fit(frame, frame.word.str.upper()).predict(frame)[:2])
"""
    assert python("-c", script) == "UP DOWN\n"


def test_bad_rows_are_refused_by_column_and_row(frame, amounts, model):
    def changed(column, value):
        return frame.assign(**{column: frame[column].astype(object).mask(frame.index == 17, value)})

    with pytest.raises(ValueError, match='(?=.*"age").*row (index )?17'):
        fit(changed("age", np.inf), amounts)
    for value in np.inf, "old":
        with pytest.raises(ValueError, match='(?=.*"age").*row 17'):
            model.predict(changed("age", value))
    with pytest.raises(ValueError, match='row index 17, column "age": "old" is not a number'):
        fit(changed("age", "old"), amounts, numeric="age")
    with pytest.raises(ValueError, match='no column "city"'):
        model.predict(frame.drop(columns="city"))
    with pytest.raises(ValueError, match='two columns are named "age"'):
        fit(frame[["age", "age"]], amounts)
    with pytest.raises(TypeError, match='column "tags"'):
        fit(pl.DataFrame({"tags": [[1], [2]]}), [1, 2])
    with pytest.raises(ValueError, match="differ in length"):
        fit([[1, 2], [3]], [1, 2])
    with pytest.raises(TypeError, match="column 'age' should be a sequence"):
        model.predict(frame.to_dict())
    with pytest.raises(ValueError, match="every column is dropped"):
        fit(frame, amounts, drop=list(frame))
    with pytest.raises(TypeError, match="not str"):
        fit("train.csv", [1, 2])
