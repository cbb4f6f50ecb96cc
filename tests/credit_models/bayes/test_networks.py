import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import expit, logit
from scipy.stats import multivariate_normal, norm, rankdata
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from credit_models.bayes.networks import ForestAugmentedBayes, MultiNetBayes, NaiveBayes, TreeAugmentedBayes
from tests.real_data import german


def smoothed_prior(labels):
    return (np.bincount(labels) + 1) / (len(labels) + labels.max() + 1)


def noise(rows, columns, classes=2):
    random = np.random.default_rng(0)
    labels = random.integers(classes, size=rows)
    return random.normal(size=(rows, columns)) + labels[:, None] / 2, labels


def joined(edges):
    return {frozenset(edge[:2]) for edge in edges}


def test_naive_bayes_on_levels_is_categorical_nb():
    values, labels = noise(400, 3, classes=3)
    levels = values.clip(0, 2).round()
    expected = CategoricalNB(class_prior=smoothed_prior(labels)).fit(levels, labels).predict_proba(levels)
    assert NaiveBayes(calibrate=False).fit(levels, labels).predict_proba(levels) == pytest.approx(expected)


@pytest.mark.parametrize(("numeric", "tolerance"), [("standard", 1e-6), ("rank_normal", 0.02)])
def test_naive_bayes_on_numbers_is_gaussian_nb(numeric, tolerance):
    values, labels = noise(400, 3, classes=3)
    skewed = np.exp(values / 3)
    scores = skewed if numeric == "standard" else norm.ppf((rankdata(skewed, axis=0) - 0.5) / 400)
    expected = GaussianNB(priors=smoothed_prior(labels)).fit(scores, labels).predict_proba(scores)
    model = NaiveBayes(numeric=numeric, calibrate=False).fit(skewed, labels)
    assert model.predict_proba(skewed) == pytest.approx(expected, abs=tolerance)


def test_a_tree_of_two_numbers_is_a_bivariate_normal():
    values, labels = noise(500, 2)
    values[:, 1] += values[:, 0] * (labels - 0.3)
    good, bad = (
        multivariate_normal(rows.mean(axis=0), np.cov(rows.T, ddof=0)).logpdf(values)
        for rows in (values[labels == 0], values[labels == 1])
    )
    model = TreeAugmentedBayes(numeric="standard", calibrate=False).fit(values, labels)
    expected = expit(bad - good + logit(smoothed_prior(labels)[1]))
    assert model.predict_proba(values)[:, 1] == pytest.approx(expected)


def test_the_discrete_tree_on_german_credit_is_chow_and_lius():
    frame, bad = german()
    frame = frame.select_dtypes("object")
    information = sum(
        len(rows) * rows.apply(lambda column: column.factorize()[0]).corr(mutual_information).to_numpy()
        for _, rows in frame.groupby(bad)
    )
    expected = zip(*minimum_spanning_tree(-np.triu(information, 1)).nonzero(), strict=True)
    assert joined(TreeAugmentedBayes(calibrate=False).fit(frame, bad).edges_[0]) == joined(expected)


def mutual_information(first, second):
    return mutual_info_score(first.astype(int), second.astype(int))


def test_a_number_can_be_the_parent_of_a_category():
    values, labels = noise(3000, 3)
    frame = pd.DataFrame(
        {
            "region": np.where(values[:, 0] > 0, "north", "south"),
            "income": values[:, 1] + 2 * (values[:, 0] > 0),
        }
    )
    frame["band"] = np.where(frame.income + values[:, 2] / 2 > frame.income.mean(), "high", "low")
    frame["region"] = frame.region.where(frame.index % 2 == 0, "east")
    network = (
        TreeAugmentedBayes(calibrate=False).fit(frame, labels).describe()["Network"].set_index("feature")
    )
    # Income has one parent at most, so it must be the parent of at least one of its two neighbours.
    assert "income" in set(network.parent[["region", "band"]])
    assert (network.parent == "").sum() == 1


def test_the_multi_net_learns_a_tree_for_each_class():
    values, labels = noise(2000, 3)
    values[:, 2] += 2 * np.where(labels, values[:, 0], values[:, 1])
    model = MultiNetBayes(calibrate=False).fit(values, labels)
    strongest = [max(edges, key=lambda edge: edge.gain) for edges in model.edges_]
    assert [set(edge[:2]) for edge in strongest] == [{1, 2}, {0, 2}]
    assert {"parent in class 0", "parent in class 1"} <= set(model.describe()["Network"])


def test_the_forest_keeps_only_edges_that_pay():
    values, labels = noise(2000, 4)
    forest, naive = (kind(calibrate=False).fit(values, labels) for kind in (ForestAugmentedBayes, NaiveBayes))
    assert (forest.predict_proba(values) == naive.predict_proba(values)).all()
    values[:, 3] += values[:, 1] / 2
    assert forest.fit(values, labels).describe()["Network"].parent.tolist() == ["", "", "", "x1"]


def test_a_missing_parent_leaves_its_child_alone():
    values, labels = noise(500, 2)
    values[:, 1] += values[:, 0]
    tree = TreeAugmentedBayes(calibrate=False).fit(values, labels)
    for absent in (0, 1):
        other = values[:, [1 - absent]]
        gaps = np.where(np.arange(2) == absent, np.nan, values)
        expected = NaiveBayes(calibrate=False).fit(other, labels).predict_proba(other)
        assert tree.predict_proba(gaps) == pytest.approx(expected)


def test_contributions_add_up_and_do_not_favour_the_root():
    values, labels = noise(500, 2)
    values[:, 1] += values[:, 0]
    model, mirrored = (TreeAugmentedBayes(calibrate=False).fit(x, labels) for x in (values, values[:, ::-1]))
    contributions = model.contributions(values).to_numpy()
    log_odds = logit(model.predict_proba(values)[:, 1])
    assert contributions.sum(axis=1) == pytest.approx(log_odds - log_odds.mean())
    assert mirrored.contributions(values[:, ::-1]).to_numpy()[:, ::-1] == pytest.approx(contributions)


def test_discretising_leaves_no_continuous_attribute():
    values, labels = noise(500, 2)
    network = TreeAugmentedBayes(numeric="discretised").fit(values, labels).describe()["Network"]
    assert network.type.str.endswith("levels").all()


def test_an_unknown_option_value_is_named():
    with pytest.raises(ValueError, match="not 'ranks'"):
        NaiveBayes(numeric="ranks").fit(*noise(100, 2))
