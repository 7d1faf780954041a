"""The textbook models are the oracle for the fast ones, so here they meet an independent one."""

import numpy as np
import pytest
from scipy import stats
from sklearn import ensemble, naive_bayes, neighbors, svm, tree
from sklearn.metrics import mutual_info_score

from nearwood import textbook


@pytest.fixture(params=[0, 1])
def table(request):
    """Rows, three overlapping classes, a noisy number, and queries; all exact in float32."""
    random = np.random.default_rng(request.param)
    X, queries = np.split(random.normal(size=(130, 3)).astype(np.float32).astype(float), [90])
    numbers = X[:, 0] + np.sin(2 * X[:, 1]) + random.normal(0, 0.3, 90)
    return X, np.array(["b", "c", "a"])[np.digitize(numbers, [-0.6, 0.6])], numbers, queries


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("k", [1, 4])
def test_neighbours_match(table, metric, k):
    X, labels, numbers, queries = table
    ours = textbook.KNN(k, getattr(textbook, metric), ties="lowest").fit(X, labels)
    theirs = neighbors.KNeighborsClassifier(k, metric=metric).fit(X, labels)
    np.testing.assert_array_equal(ours.predict_batch(queries), theirs.predict(queries))
    ours = textbook.KNNRegressor(k, getattr(textbook, metric)).fit(X, numbers)
    theirs = neighbors.KNeighborsRegressor(k, metric=metric).fit(X, numbers)
    np.testing.assert_allclose(ours.predict_batch(queries), theirs.predict(queries))


def test_a_tied_vote_goes_to_the_nearest_of_the_tied_labels():
    X, y = [[1], [2], [3], [4], [5]], ["m", "z", "a", "a", "z"]
    assert textbook.KNN(5).fit(X, y).predict([0]) == "z"
    assert textbook.KNN(5, ties="lowest").fit(X, y).predict([0]) == "a"


def test_the_distance_can_be_replaced_on_a_subclass_or_an_instance():
    class SecondFeatureOnly(textbook.KNN):
        def distance(self, a, b):
            return abs(a[1] - b[1])

    X, y = [[0, 2], [9, 0]], ["near", "level"]
    model = textbook.KNN(1).fit(X, y)
    assert model.predict([0, 0]) == "near"
    model.distance = lambda a, b: abs(a[1] - b[1])
    assert model.predict([0, 0]) == SecondFeatureOnly(1).fit(X, y).predict([0, 0]) == "level"


def test_entropy_and_information_gain_match(table):
    X, labels, *_ = table
    assert textbook.entropy([0.2, 0.3, 0.5]) == pytest.approx(stats.entropy([2, 3, 5], base=2))
    yes = X[:, 0] <= 0
    gain = textbook.information_gain(labels, [labels[yes], labels[~yes], []])
    assert gain == pytest.approx(mutual_info_score(labels, yes) / np.log(2))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_trees_match(table, criterion):
    X, labels, _, queries = table
    ours = textbook.DecisionTree(2, getattr(textbook, criterion)).fit(X, labels)
    theirs = tree.DecisionTreeClassifier(criterion=criterion, max_depth=2, random_state=0)
    expected = theirs.fit(X, labels).predict_proba(queries)
    np.testing.assert_allclose([ours.probabilities(row) for row in queries], expected)


def test_regression_trees_match(table):
    X, _, numbers, _ = table
    theirs = tree.DecisionTreeRegressor(max_depth=4, random_state=0).fit(X, numbers)
    ours = textbook.RegressionTree(4).fit(X, numbers)
    np.testing.assert_allclose(ours.predict_batch(X), theirs.predict(X))


@pytest.mark.parametrize(
    "X", [[[0, 0], [0, 1], [1, 1], [1, 0]], [[1 + step * 2.0**-52] for step in range(4)]]
)
def test_a_full_tree_learns_xor_and_adjacent_floats(X):
    assert textbook.DecisionTree().fit(X, [0, 1, 0, 1]).predict_batch(X).tolist() == [0, 1, 0, 1]


def test_forests_mostly_agree(table):
    X, labels, numbers, queries = table
    theirs = ensemble.RandomForestClassifier(max_depth=4, random_state=0).fit(X, labels)
    ours = textbook.RandomForest(30, max_depth=4, vote="mean").fit(X, labels)
    shares = [ours.probabilities(row) for row in queries]
    assert np.abs(shares - theirs.predict_proba(queries)).mean() < 0.07
    theirs = ensemble.RandomForestRegressor(max_depth=4, random_state=0).fit(X, numbers)
    ours = textbook.RegressionForest(20, max_depth=4).fit(X, numbers)
    assert np.abs(ours.predict_batch(queries) - theirs.predict(queries)).mean() < 0.15


def test_a_majority_vote_counts_each_tree_once(table):
    X, labels, _, queries = table
    forest = textbook.RandomForest(7, max_depth=1).fit(X, labels)
    for row in queries:
        votes = [member.predict(row) for member in forest.trees]
        assert forest.probabilities(row).tolist() == [votes.count(label) / 7 for label in "abc"]


@pytest.mark.parametrize("name", ["GaussianNB", "MultinomialNB", "BernoulliNB"])
def test_naive_bayes_matches(table, name):
    X, labels, _, queries = table
    X, queries = np.floor(2 * X).clip(0), np.floor(2 * queries).clip(0)
    ours = getattr(textbook, name)().fit(X, labels)
    expected = getattr(naive_bayes, name)().fit(X, labels).predict_proba(queries)
    np.testing.assert_allclose([ours.probabilities(row) for row in queries], expected)


@pytest.mark.parametrize(
    ("kernel", "name"),
    [
        (textbook.linear, "linear"),
        (textbook.rbf(0.5), "rbf"),
        (textbook.polynomial(2, 0.5), "poly"),
    ],
)
def test_support_vector_machines_match(table, kernel, name):
    X, labels, numbers, queries = table
    settings = {"C": 2, "kernel": name, "gamma": 0.5, "degree": 2, "coef0": 1, "tol": 1e-7}
    ours = textbook.SVC(2, kernel).fit(X, labels)
    theirs = svm.SVC(decision_function_shape="ovo", **settings).fit(X, labels)
    scores = [ours.scores(row) for row in queries]
    np.testing.assert_allclose(scores, -theirs.decision_function(queries), atol=1e-3)
    np.testing.assert_array_equal(ours.predict_batch(queries), theirs.predict(queries))
    expected = svm.SVR(**settings).fit(X, numbers).predict(queries)
    answers = textbook.SVR(2, kernel).fit(X, numbers).predict_batch(queries)
    np.testing.assert_allclose(answers, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("mistake", "remedy"),
    [
        (lambda: textbook.KNN().predict([1]), "Call fit"),
        (lambda: textbook.KNN(3).fit([[1], [2]], [0, 1]), "from 1 to the 2 rows"),
        (lambda: textbook.KNN(1).fit([[1], [2]], [0, 1]).predict([[1], [2]]), "predict_batch"),
        (lambda: textbook.DecisionTree().fit([[1], [2]], [0]), "one y a row"),
        (lambda: textbook.GaussianNB().fit([[np.nan]], [0]), "NaN"),
        (lambda: textbook.SVC().fit([[1], [2]], [0, 0]), "two classes"),
        (lambda: textbook.gini([4, 6]), "Divide counts"),
    ],
)
def test_a_beginners_mistake_gets_its_remedy(mistake, remedy):
    with pytest.raises(ValueError, match=remedy):
        mistake()
