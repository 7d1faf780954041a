"""A program written for scikit-learn keeps working on our classes, and the patch can be undone."""

import copy
import pickle
import subprocess
import sys
from importlib import import_module

import pytest
from sklearn import inspection, naive_bayes, neighbors, tree

import nearwood
from nearwood import accelerate
from nearwood.estimators.convert.counterparts import HOME_OF, THEIRS
from tests.interop.cases import LABELS, VALUES, X, assert_same, assert_same_answers, new_axes

PROGRAM = """
import sys
import beside
from sklearn.datasets import load_iris
from sklearn.tree import DecisionTreeClassifier, export_text
from sklearn import calibration, cluster, ensemble, manifold, semi_supervised

X, y = load_iris(return_X_y=True)
tree = DecisionTreeClassifier(max_depth=2, random_state=0).fit(X, y)
assert "class: 2" in export_text(tree)
for model in [
    ensemble.AdaBoostClassifier(n_estimators=3),
    ensemble.AdaBoostClassifier(tree, n_estimators=3),
    ensemble.BaggingClassifier(n_estimators=3),
    ensemble.GradientBoostingClassifier(n_estimators=3),
    ensemble.RandomForestClassifier(3),
    calibration.CalibratedClassifierCV(),
    semi_supervised.LabelSpreading(kernel="knn"),
]:
    assert model.fit(X, y).score(X, y) > 0.8, model
for model in [ensemble.IsolationForest(n_estimators=3), cluster.DBSCAN()]:
    assert len(model.fit_predict(X)) == 150
for model in [ensemble.RandomTreesEmbedding(3), manifold.Isomap(n_neighbors=30)]:
    assert model.fit_transform(X).shape[0] == 150
print(__name__, type(tree).__module__.split(".")[0], *sys.argv[1:])
sys.exit(3)
"""


def test_a_script_runs_with_its_arguments_folder_and_exit_status(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "beside.py").touch()
    command = [sys.executable, "-m", "nearwood.accelerate", tmp_path / "program.py", "-h", "x"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (3, "__main__ nearwood -h x\n"), done.stderr


def test_a_missing_script_is_named(capsys):
    assert accelerate.main(["absent.py"]) == 2
    assert "no script 'absent.py'" in capsys.readouterr().err


@pytest.fixture
def patched():
    nearwood.patch_sklearn()
    yield
    nearwood.unpatch_sklearn()


def test_a_module_runs_too(patched, tmp_path, monkeypatch, capsys):
    (tmp_path / "tool.py").write_text("import sys; print(__name__, sys.argv[1])")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "argv", [])
    assert accelerate.main(["-m", "tool", "x"]) == 0
    assert capsys.readouterr().out == "__main__ x\n"


def test_one_undo_restores_everything_after_two_patches():
    def names():
        return {name: getattr(import_module(home), name) for name, home in HOME_OF.items()}

    before = dict(vars(tree)), dict(vars(nearwood.GaussianNB))
    nearwood.patch_sklearn()
    nearwood.patch_sklearn()
    during = names()
    nearwood.unpatch_sklearn()
    assert during == {name: getattr(nearwood, name) for name in HOME_OF}
    assert names() == THEIRS
    assert (dict(vars(tree)), dict(vars(nearwood.GaussianNB))) == before


def test_functions_that_check_types_take_our_models(patched):
    model = tree.DecisionTreeRegressor(max_depth=2).fit(X, VALUES)
    assert len(tree.plot_tree(model, ax=new_axes())) >= 7
    assert tree.export_graphviz(decision_tree=model).startswith("digraph")
    curves = [
        inspection.partial_dependence(model, X, [0], method=method).average
        for method in ("recursion", "auto")
    ]
    assert_same(*curves, 0.5)
    search = neighbors.NearestNeighbors().fit(X)
    assert (neighbors.kneighbors_graph(search, 2) != search.kneighbors_graph(None, 2)).nnz == 0


@pytest.mark.parametrize("name", ["GaussianNB", "MultinomialNB"])
def test_pickles_of_naive_bayes_work_across_the_patch(name, request):
    """These classes are defined under the very names that the patch takes."""
    theirs = THEIRS[name]().fit(X, LABELS)
    old, unfitted = pickle.dumps(theirs), pickle.dumps(THEIRS[name]())
    request.getfixturevalue("patched")
    assert_same_answers(pickle.loads(old), theirs)
    assert_same_answers(pickle.loads(unfitted).fit(X, LABELS), theirs)
    for model in (theirs, getattr(naive_bayes, name)().fit(X, LABELS)):
        for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
            assert type(twin) is type(model)
            assert_same_answers(twin, model)
