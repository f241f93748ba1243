"""The one format that Python parses gets the seeded mutations that `xtask/fuzz` gives the rest."""

import numpy as np
import pytest
import scipy.sparse

from boskage import xgboost as xgb


@pytest.mark.parametrize("storage", [np.asarray, scipy.sparse.csr_matrix])
def test_a_damaged_binary_matrix_is_refused_or_unchanged(storage, tmp_path):
    path, rng = tmp_path / "rows.buffer", np.random.default_rng(0)
    values = np.array([[1.0, 2.0], [3.0, 4.0]])
    xgb.DMatrix(storage(values), label=[0, 1]).save_binary(path)
    sound, refused = path.read_bytes(), 0
    for _ in range(300):
        damaged = bytearray(sound)
        damaged[rng.integers(len(sound))] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            rows = xgb.DMatrix(path)
        except xgb.core.XGBoostError as error:
            assert "rows.buffer" in str(error)
            refused += 1
        else:
            assert (rows.get_data().toarray() == values).all()
            assert rows.get_label().tolist() == [0, 1]
    assert 100 < refused < 300
