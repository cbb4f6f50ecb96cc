"""Read an ONNX model: its inputs, the categories that it has for each, and its output of probabilities."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from credit_models.errors import DataError
from credit_models.features import TRUE_WORDS, category_key
from credit_models.imported.graph import OnnxModel, Port, onnx_library, open_session
from credit_models.imported.wired import Wire
from credit_models.training_set import TrainingSet
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.errors import UsageError
from scorehouse.jobs.importing.outside import Options, Outside, listed
from scorehouse.jobs.importing.wiring import Input, Wiring, input_names

_TYPES = {1: "float32", 11: "float64", 6: "int32", 7: "int64", 8: "object", 9: "bool"}
# The attribute in which each kind of encoder lists its texts.
_ENCODERS = {
    "OneHotEncoder": "cats_strings",
    "LabelEncoder": "keys_strings",
    "CategoryMapper": "cats_strings",
}
_METHOD = (
    "Reasons are ranked by the log-odds that an applicant would shed with the history's typical value in place of "
    "their own, less the mean of that. This is exact only if the model adds up its features' log-odds."
)


def is_onnx(content: bytes) -> bool:
    """The file starts with the version of its format, as field 1."""
    return content[:1] == b"\x08"


def read_graph(content: bytes, config: Config, options: Options) -> Outside:
    model = _parsed(content)
    ports, notes = _ports(model), [_METHOD]
    own = [port.name for port in ports if port.width == 1]
    if stored := {each.key: each.value for each in model.metadata_props}.get("feature_names"):
        own = [name.strip(" \"'") for name in stored.strip("[]").split(",")]
    names = input_names(config, own, sum(port.width for port in ports), options)
    texts = [port.dtype == "object" for port in ports for _ in range(port.width)]
    categories = _categories(model, ports)
    wiring = Wiring(
        config,
        [
            Input(name, "text", tuple(categories.get(place, ()))) if is_text else Input(name)
            for place, (name, is_text) in enumerate(zip(names, texts, strict=True))
        ],
    )
    labels = _labels(model)
    bad_column = _bad_column(labels, config, options)
    runnable = _leading_to(model, [_probabilities(model)])
    _session(runnable)

    def bind(training: TrainingSet, history: np.ndarray) -> OnnxModel:
        wires = wiring.wires(training.features, history, notes)
        _require_room(ports, wires, names, history)
        # Only a run shows whether the graph gives both classes' probabilities or one.
        graph = OnnxModel.of(runnable, ports, wires, bad_column)
        graph.study(training)
        outputs = graph.outputs(graph.scorable(history[:50_000]))
        _require_probabilities(outputs[np.isfinite(outputs).all(axis=1)])
        graph.bad_column_ = bad_column if outputs.shape[1] == 2 else bad_column - 1
        graph.fit_encoded(training)
        if graph.depends_on_batch(history):
            raise UsageError(
                "The model gives a row another PD when it is scored alone, so it cannot be imported."
            )
        if filled := [each.name for each, own in zip(graph.features_, graph.unscorable_, strict=True) if own]:
            notes.append(
                f"The model gives no PD for a missing or unknown value of {listed(filled)}. Such a value is read "
                "as the history's typical one, and flagged."
            )
        return graph

    notes.insert(0, f"Its class {labels[bad_column]} is taken for default.")
    return Outside("imported_onnx", wiring.known, bind, notes)


def _require_room(ports: list[Port], wires: list[Wire], names: Sequence[str], history: np.ndarray) -> None:
    """A column that its input cannot hold is not the one that the model was trained on."""
    by_wire = (port for port in ports for _ in range(port.width))
    for port, wire, name in zip(by_wire, wires, names, strict=True):
        if not port.is_whole:
            continue
        values, is_flag = wire.read(history, float), port.dtype == "bool"
        held = np.isin(values, [0, 1]) if is_flag else np.isclose(values, np.rint(values), rtol=0)
        if len(others := values[~held & ~np.isnan(values)]):
            raise UsageError(
                f"The model takes {name!r} as {'true or false' if is_flag else 'a whole number'}, and the history "
                f"has {others[0]:g}. Convert the model with a float input, or derive the column as it was in "
                "training, and name that with --columns."
            )


def _parsed(content: bytes) -> Any:
    onnx = onnx_library("onnx")
    try:
        model = onnx.load_model_from_string(content)
    except Exception as error:
        raise UsageError("The file is cut off, or is no ONNX model.") from error
    if any(each.data_location == onnx.TensorProto.EXTERNAL for each in model.graph.initializer):
        raise UsageError("The ONNX model keeps its weights in other files. Save it as one file.")
    return model


def _session(content: bytes) -> Any:
    try:
        return open_session(content)
    except DataError:
        raise
    except Exception as error:
        raise UsageError(f"ONNX Runtime cannot run the model: {error}") from error


def _ports(model: Any) -> list[Port]:
    """This also frees the number of rows, which a converter may have fixed at that of its example."""
    constants, ports = {each.name for each in model.graph.initializer}, []
    for each in model.graph.input:
        if each.name in constants:
            continue
        tensor = each.type.tensor_type
        axes = tensor.shape.dim
        if (
            tensor.elem_type not in _TYPES
            or len(axes) not in (1, 2)
            or (len(axes) == 2 and not axes[1].dim_value)
        ):
            raise UsageError(
                f"The ONNX model's input {each.name!r} is not rows by a fixed number of columns of numbers or text."
            )
        axes[0].dim_param = "rows"
        flat = len(axes) == 1
        ports.append(Port(each.name, _TYPES[tensor.elem_type], 1 if flat else axes[1].dim_value, flat))
    return ports


def _leading_to(model: Any, outputs: Sequence[str]) -> bytes:
    """The model with only these outputs, and the nodes that they need."""
    part, needed, nodes = type(model)(), set(outputs), []
    part.CopyFrom(model)
    for node in reversed(model.graph.node):
        if needed.intersection(node.output):
            nodes.append(node)
            needed.update(_read_by(node))
    for name in ("node", "output", "value_info"):
        part.graph.ClearField(name)
    part.graph.node.extend(reversed(nodes))
    for name in dict.fromkeys(outputs):
        part.graph.output.add(name=name)
    return bytes(part.SerializeToString())


def _read_by(node: Any) -> Iterator[str]:
    yield from node.input
    for inner in (each for attribute in node.attribute for each in attribute.g.node):
        yield from _read_by(inner)


def _categories(model: Any, ports: list[Port]) -> dict[int, list[str]]:
    """By place among the inputs. A marker is sent into each, to see which encoders it reaches."""
    encoders = [
        (node.input[0], [text.decode() for text in attribute.strings])
        for node in model.graph.node
        for attribute in node.attribute
        if attribute.name == _ENCODERS.get(node.op_type)
    ]
    if not encoders:
        return {}
    feed, markers, start = {}, dict[str, int](), 0
    for port in ports:
        places = range(start, start := start + port.width)
        markers |= {f"(input {place})": place for place in places}
        row = [f"(input {place})" if port.dtype == "object" else 0 for place in places]
        feed[port.name] = np.array(row if port.flat else [row], port.dtype)
    tensors = list(dict.fromkeys(tensor for tensor, _ in encoders))
    try:
        reached = dict(zip(tensors, _session(_leading_to(model, tensors)).run(None, feed), strict=True))
    except (UsageError, DataError):
        raise
    except Exception as error:
        raise UsageError(
            f"The categories of the ONNX model cannot be traced to its inputs: {error}"
        ) from error
    found: dict[int, list[str]] = {}
    for tensor, texts in encoders:
        for place in (markers[each] for each in reached[tensor].ravel() if each in markers):
            found[place] = list(dict.fromkeys([*found.get(place, ()), *texts]))
    return found


def _probabilities(model: Any) -> str:
    """A classifier gives labels, and probabilities that a last node may have turned into dictionaries."""
    if zipped := [node.input[0] for node in model.graph.node if node.op_type == "ZipMap"]:
        return str(zipped[0])
    numbers = [each.name for each in model.graph.output if each.type.tensor_type.elem_type in (1, 11)]
    named = [name for name in numbers if "prob" in name.lower()] or numbers
    if len(named) != 1:
        outputs = listed([each.name for each in model.graph.output])
        raise UsageError(f"The ONNX model has no one output of probabilities among {outputs}.")
    return str(named[0])


def _labels(model: Any) -> list[str]:
    labels = [
        [text.decode() for text in attribute.strings] or list(map(str, attribute.ints))
        for node in model.graph.node
        for attribute in node.attribute
        if attribute.name.startswith("classlabels")
    ]
    # An ensemble's members may number the classes that its last node names.
    found = next(filter(None, reversed(labels)), ["0", "1"])
    if len(found) != 2:
        raise UsageError(f"The ONNX model has the classes {listed(found)}, and only two can be imported.")
    return found


def _bad_column(labels: list[str], config: Config, options: Options) -> int:
    """Of 0 and 1, a modeller's 1 is default, however the history writes it."""
    keys = list(map(category_key, labels))
    wanted = (
        [options.bad_class] if options.bad_class else ["1"] if set(keys) == {"0", "1"} else config.target.bad
    )
    for words in (wanted, () if options.bad_class else (*TRUE_WORDS[:-1], "bad", "default")):
        if len(found := [at for at, key in enumerate(keys) if key in map(category_key, words)]) == 1:
            return found[0]
    raise UsageError(f"The model's classes are {listed(labels)}. Say which is default with --bad-class.")


def _require_probabilities(outputs: np.ndarray) -> None:
    shares = outputs.shape[1] == 1 or (
        outputs.shape[1] == 2 and np.allclose(outputs.sum(axis=1), 1, atol=1e-4)
    )
    if not (len(outputs) and shares and outputs.min() > -1e-5 and outputs.max() < 1 + 1e-5):
        raise UsageError(
            "The ONNX model's output is not the probabilities of two classes. Convert a classifier that has "
            "`predict_proba`, without the option `raw_scores`."
        )
