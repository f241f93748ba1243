"""ONNX Runtime's side of onnx.rs: runs a folder's NAME.onnx on NAME.rows, into NAME.scored."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(string)": object}

for path in Path(sys.argv[1]).glob("*.onnx"):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    # Numbers come as text, since JSON has no NaN.
    columns = json.loads(path.with_suffix(".rows").read_text())
    inputs = session.get_inputs()
    assert {it.name for it in inputs} == set(columns), path
    feed = {
        it.name: np.array(columns[it.name], TYPES[it.type]).reshape(-1, it.shape[1])
        for it in inputs
    }
    [output], [scores] = session.get_outputs(), session.run(None, feed)
    for rows in 0, 1:
        [few] = session.run(None, {name: values[:rows] for name, values in feed.items()})
        assert few.shape == (rows, output.shape[1]), path
        assert np.allclose(few, scores[:rows], 1e-5, 1e-5, equal_nan=True), path
    scored = {
        "output": f"{output.name} {scores.dtype} {scores.shape[1]}",
        "scores": [None if np.isnan(score) else score for score in scores.ravel().tolist()],
        "metadata": session.get_modelmeta().custom_metadata_map,
    }
    path.with_suffix(".scored").write_text(json.dumps(scored))
