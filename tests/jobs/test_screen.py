import pandas as pd
from ruamel.yaml import YAML

from credit_models.fuzzy.screening import Screening
from scorehouse.jobs.training.screen import features_yaml


def kept(groups):
    return Screening(
        None, None, pd.DataFrame({"feature": list(groups), "group": groups.values(), "kept": True})
    )


def test_the_printed_features_can_be_pasted_into_the_config(untrained):
    untrained.configure(target={"loss_rate": "loss_amount / loan_amount"}, preparation={"impute": "median"})
    output = untrained.succeed("screen")
    indices = untrained.query("select * from screenings").set_index("feature")
    assert len(indices) == 12
    assert "High-versus-low AUC" in output
    (page,) = untrained.config.warehouse.glob("reports/**/*screen*.html")
    assert page.name in output

    pasted = output[output.index("features:\n") :]
    assert "  # credit record\n" in pasted
    with (untrained.folder / "scorehouse.yaml").open("a") as config:
        config.write(pasted)
    assert set(untrained.config.feature_names) == set(indices.index[indices["difference"] > 1e-12])
    assert 0 < len(untrained.config.feature_names) < 12


def test_odd_names_and_groups_stay_text(untrained):
    groups = {"true": "two\nlines: here", "a: b #c": "", "007": "", "Größe": ""}
    assert YAML(typ="safe").load(features_yaml(kept(groups), untrained.config)) == {"features": list(groups)}


def test_indices_that_other_settings_need_are_listed_apart(untrained):
    untrained.configure(columns={"age": {"force": True}}, preparation={"drop_missing": ["income"]})
    assert features_yaml(kept({"enquiries": "record", "housing": ""}), untrained.config).splitlines() == [
        "features:",
        "  # record",
        "  - enquiries",
        "  # no group",
        "  - housing",
        "  # not kept, but other settings name them",
        "  - age",
        "  - income",
    ]
