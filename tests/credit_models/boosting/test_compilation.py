"""Kernels in a fresh process, as a scoring worker meets them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from credit_models.boosting.model import BoostedTrees
from credit_models.boosting.resampled import ResampledBoostedTrees

ROOT = Path(__file__).parents[3]
LOOK_UP = """
import numpy as np
from credit_models.compilation import compiled
from credit_models.boosting.lookup import BLOCK, PAGE, add_page

@compiled
def add_second_page(sums, indices, pages):
    add_page(sums, 0, indices, 0, pages, 1, PAGE)

indices = np.random.default_rng(0).integers(3 * PAGE, size=(1, BLOCK), dtype=np.uint8)
sums = np.ones((1, BLOCK), np.float32)
add_second_page(sums, indices, np.arange(3 * PAGE, dtype=np.float32).reshape(3, PAGE))
assert (sums == 1 + np.where(indices // PAGE == 1, indices, 0)).all()
print(sum(add_second_page.stats.cache_hits.values()))
"""
SCORE = """
import json, sys
import numpy as np
from credit_models.kinds import load_model

for saved in json.load(sys.stdin):
    load_model(saved).assess(np.zeros((3, 2)))
print(sorted({"xgboost", "imblearn"} & set(sys.modules)))
"""


def run(*arguments, stdin=None, **settings):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": str(ROOT), **settings}
    done = subprocess.run(
        [sys.executable, *arguments], input=stdin, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def read_only_install(tmp_path):
    """Runs a kernel and gives its cache hits. A file where a folder should be stops even root's writes."""
    (tmp_path / "kernel.py").write_text(LOOK_UP)
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    places = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked), "TMPDIR": str(tmp_path)}
    return lambda **settings: int(run(tmp_path / "kernel.py", **places, **settings))


def test_kernels_are_cached_without_a_writable_install_or_home(read_only_install):
    assert [read_only_install(), read_only_install()] == [0, 1]


def test_a_cache_that_others_can_write_to_is_not_used(read_only_install, tmp_path):
    shared = tmp_path / f"scorehouse-kernels-{os.getuid()}"
    shared.mkdir()
    shared.chmod(0o777)
    assert read_only_install() == 0
    assert not list(shared.iterdir())


def test_look_ups_need_no_wide_registers(read_only_install):
    assert read_only_install(NUMBA_CPU_NAME="generic") == 0


def test_scoring_imports_no_training_library():
    values = np.random.default_rng(0).normal(size=(200, 2))
    models = BoostedTrees(trees=3, depth=2), ResampledBoostedTrees(trees=3)
    saved = [model.fit(values, values[:, 0] > 0.5).to_dict() for model in models]
    assert run("-c", SCORE, stdin=json.dumps(saved)) == "[]"
