"""The five kernel machines, with scikit-learn's names, parameters and attributes."""

from nearwood.estimators.svm.classifiers import SVC, NuSVC
from nearwood.estimators.svm.novelty import OneClassSVM
from nearwood.estimators.svm.regressors import SVR, NuSVR

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
