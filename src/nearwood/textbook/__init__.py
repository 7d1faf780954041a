"""Each model in about a page of plain NumPy, written to be read.

These are the definitions: nothing here is tuned for speed, and the tests check the fast models
against them. Read `knn`, `impurity`, `tree`, `forest`, `bayes` and `svm`, in that order.

Every model learns with `fit(X, y)`, answers one row with `predict` and many with `predict_batch`.

>>> from nearwood.datasets import load_iris
>>> X, y = load_iris("sepal_length", "petal_length")
>>> print(KNN(top_k=1).fit(X, y).predict([5.5, 3.1]))
Versicolour
"""

from nearwood.textbook.bayes import BernoulliNB, GaussianNB, MultinomialNB, bayes_rule
from nearwood.textbook.forest import RandomForest, RegressionForest
from nearwood.textbook.impurity import class_shares, entropy, gini, information_gain
from nearwood.textbook.knn import KNN, KNNRegressor, chebyshev, euclidean, manhattan
from nearwood.textbook.svm import SVC, SVR, linear, polynomial, rbf, smo
from nearwood.textbook.tree import DecisionTree, RegressionTree

__all__ = [
    "KNN",
    "SVC",
    "SVR",
    "BernoulliNB",
    "DecisionTree",
    "GaussianNB",
    "KNNRegressor",
    "MultinomialNB",
    "RandomForest",
    "RegressionForest",
    "RegressionTree",
    "bayes_rule",
    "chebyshev",
    "class_shares",
    "entropy",
    "euclidean",
    "gini",
    "information_gain",
    "linear",
    "manhattan",
    "polynomial",
    "rbf",
    "smo",
]
