"""Running an exported model on a frame, as a user would."""

import json

import numpy as np
import pandas as pd
from onnxruntime import InferenceSession

from quadlearn import to_onnx


def onnx_outputs(model, frame, **more):
    session = InferenceSession(to_onnx(model, dtype="float64").SerializeToString())
    columns = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
    inputs = {name: np.asarray(values, float) for name, values in more.items()}
    if "X" in columns:
        inputs["X"] = frame[columns["X"]].to_numpy(float)
    if "categories" in columns:
        inputs["categories"] = frame[columns["categories"]].astype(object).fillna("").to_numpy()
    if "dates" in columns:
        dates = frame[columns["dates"]].apply(pd.to_datetime) - pd.Timestamp(0)
        inputs["dates"] = (dates / pd.Timedelta(seconds=1)).to_numpy(float)
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(names, inputs), strict=True))
