"""A small builder of ONNX graphs. It is the only module that imports `onnx`."""

import json
from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from quadlearn import __version__

try:
    from onnx import ModelProto, helper, numpy_helper
except ImportError as error:
    raise ImportError('ONNX export needs the onnx extra: pip install ".[onnx]"') from error

# A protocol buffer holds at most 2 GiB.
_MOST_BYTES = 2**31 - 2**24
_ML = "ai.onnx.ml"


class Graph:
    """Values are known by their names. Floating-point ones all have the type `dtype`."""

    def __init__(self, dtype: str) -> None:
        self.dtype = np.dtype(dtype)
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._bytes = 0

    def input(self, name: str, shape: Sequence[int], dtype: Any = None) -> str:
        """An input with any number of rows of this shape."""
        self._inputs.append(self._describe(name, shape, dtype))
        return name

    def output(self, name: str, value: str, shape: Sequence[int], dtype: Any = None) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(self._describe(name, shape, dtype))

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        """Add a node. An operand that is not a name is a constant."""
        names = [item if isinstance(item, str) else self.constant(item) for item in operands]
        result = f"{kind.lower()}_{len(self._nodes)}"
        # ONNX Runtime 1.20 names a fused node after its parts, and refuses two of the same name.
        self._nodes.append(helper.make_node(kind, names, [result], result, **attributes))
        return result

    def look_up(self, texts: str, table: Mapping[str, int], default: int) -> str:
        keys = [text.encode(errors="replace") for text in table]
        entries = {
            "keys_strings": keys,
            "values_int64s": list(table.values()),
            "default_int64": default,
        }
        return self.op("LabelEncoder", texts, domain=_ML, **entries)

    def total(self, operands: Sequence[Any]) -> str:
        """One sum after another, so that a runtime need not hold them all at once."""
        return str(reduce(partial(self.op, "Add"), operands))

    def to_float(self, value: str) -> str:
        return self.op("Cast", value, to=helper.np_dtype_to_tensor_dtype(self.dtype))

    def to_double(self, value: str) -> str:
        return self.op("Cast", value, to=helper.np_dtype_to_tensor_dtype(np.dtype("float64")))

    def double(self, number: float) -> str:
        return self.constant(float(number), exact=True)

    def rounded(self, values: Any) -> Any:
        """The values in this graph's type, which must be able to hold them."""
        if np.abs(values).max(initial=0) > np.finfo(self.dtype).max:
            raise ValueError(f"This model has numbers too large for {self.dtype}. Use float64.")
        return np.asarray(values, self.dtype)

    def constant(self, values: Any, *, exact: bool = False) -> str:
        array = np.asarray(values)
        if array.dtype.kind == "f" and not exact:
            array = self.rounded(array)
        self._bytes += array.nbytes
        if self._bytes > _MOST_BYTES:
            raise ValueError("This model is too large for one ONNX file, which holds 2 GB.")
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def finish(self, metadata: Mapping[str, Any]) -> ModelProto:
        graph = helper.make_graph(
            self._nodes, "quadlearn", self._inputs, self._outputs, self._constants
        )
        # The oldest operator set that will do, since more runtimes can run it.
        matches_text = any(node.op_type == "RegexFullMatch" for node in self._nodes)
        operators = [helper.make_opsetid("", 20 if matches_text else 13)]
        operators += [helper.make_opsetid(_ML, 2)] * any(node.domain for node in self._nodes)
        model = helper.make_model(
            graph,
            opset_imports=operators,
            ir_version=helper.find_min_ir_version_for(operators),
            producer_name="quadlearn",
            producer_version=__version__,
        )
        properties = {key: json.dumps(value, default=str) for key, value in metadata.items()}
        helper.set_model_props(model, properties)
        return model

    def _describe(self, name: str, shape: Sequence[int], dtype: Any) -> Any:
        kind = helper.np_dtype_to_tensor_dtype(self.dtype if dtype is None else np.dtype(dtype))
        return helper.make_tensor_value_info(name, kind, ["rows", *shape])
