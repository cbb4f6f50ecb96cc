"""Draw reports from pandas frames, and read them back as a browser would."""

from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pyarrow as pa

from credit_models.binning.prebins import fine_classing
from credit_models.features import encode_frame, infer_feature
from credit_models.profiling import FeatureProfile
from credit_models.training_set import TrainingSet
from scorehouse.expectations.verdict import Verdict
from scorehouse.jobs.config.portfolio import Config
from scorehouse.jobs.engines.dataset import Dataset
from scorehouse.jobs.engines.embedded import EmbeddedEngine
from scorehouse.jobs.ingest.names import DATE, KEY
from scorehouse.jobs.reports.model import model_report
from scorehouse.jobs.training.data import TrainingData
from scorehouse.jobs.training.estimators import binning_rules, build_estimator
from scorehouse.jobs.training.history import History
from scorehouse.jobs.training.profile import Profile
from scorehouse.jobs.training.sampling import Sample
from scorehouse.jobs.training.train import fit_and_register
from scorehouse.jobs.warehouse.opening import open_warehouse


class Page(HTMLParser):
    """`text` is what a reader sees, and `rows` the cells of every table's rows."""

    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self.attributes, self.rows = path.read_text(), set(), [], []
        self._pieces, self._open = [], set()
        self.feed(self.source)
        self.text = " ".join(" ".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._open.add(tag)
        self.attributes += attributes
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self._open.discard(tag)

    def handle_data(self, data):
        if "style" not in self._open:
            self._pieces.append(data)
        if self._open & {"td", "th"}:
            self.rows[-1][-1] += data.strip()


def config_for(folder, frame, labels, **settings):
    types = {name: "numeric" if values.dtype.kind in "iuf" else "category" for name, values in frame.items()}
    outcomes = {"low": [1], "high": [2]} if max(labels) == 2 else {"bad": [1]}
    content = {
        "history": {"path": "history.csv", **({"date": "issued"} if "issued" in frame else {})},
        "target": {"column": "outcome", **outcomes},
        **settings,
        "columns": types | ({"issued": "date"} if "issued" in frame else {}) | settings.get("columns", {}),
    }
    return Config.model_validate(content, context={"folder": folder})


def training_data(config, frame, labels, held_out, weights=None):
    """What `load_training_data` gives for these rows."""
    labels, rules, states = np.asarray(labels), binning_rules(config), config.target.states
    features = tuple(
        infer_feature(name, frame[name], config.columns[name].special_codes).with_vocabulary(
            frame[name][~held_out]
        )
        for name in rules
    )
    others = frame[config.protected].assign(**{DATE: frame.get("issued", pd.NaT)})
    weights = np.ones(len(frame)) if weights is None else weights
    keys = np.arange(len(frame), dtype=np.uint64)
    rows = TrainingSet(features, encode_frame(features, frame), labels, weights, keys, len(states))
    train, holdout = (Sample(rows.take(part), others[part]) for part in (~held_out, held_out))
    indices = {}
    for position, feature in enumerate(features):
        rule = rules[feature.name]
        cells = fine_classing(feature, train.data.values[:, position], train.data.weights, rule)
        counts = (part.count(cells, part.values[:, position]) for part in (train.data, holdout.data))
        indices[feature.name] = FeatureProfile(*counts, rule)
    sizes = np.array([np.bincount(part.data.labels, minlength=len(states)) for part in (train, holdout)])
    read = pa.Table.from_pandas(frame.assign(**{KEY: list(map(str, keys))}), preserve_index=False)
    stored = Dataset(EmbeddedEngine(), [lambda: iter([read])], config.warehouse)
    history = History(
        None, stored, features, states, sizes, {}, "named", "as given", None, "0" * 16, Verdict(()), {}
    )
    return TrainingData(history, Profile(indices, states), train, holdout)


class Reported:
    """A model fitted and reported on. Unless told otherwise, every fourth row is held out."""

    def __init__(self, folder, frame, labels, kind="scorecard", held_out=None, weights=None, **settings):
        self.held_out = np.arange(len(frame)) % 4 == 0 if held_out is None else held_out
        self.config = config_for(folder, frame, labels, **settings)
        self.data = training_data(self.config, frame, labels, self.held_out, weights)
        self.warehouse = open_warehouse(self.config.warehouse)
        with self.warehouse.run("train") as run:
            self.data.profile.write(run)
            training = fit_and_register(
                self.warehouse, self.config, run, self.data, kind, build_estimator(self.config, kind)
            )
            self.version, self.path = training.version, model_report(self.warehouse, self.config, training)
        assert self.path, "the report was not drawn"
        self.page = Page(self.path)

    def query(self, sql):
        return self.warehouse.connect(sql).execute(sql).df()
