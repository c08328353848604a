"""Firth's logistic regression as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np

from certlogit._base.arguments import check_choice
from certlogit._base.arrays import Floats
from certlogit._base.errors import InputError
from certlogit._base.extras import require
from certlogit._design.validation import build_design
from certlogit._models.firth import FirthFit
from certlogit._models.fit import Fit

require("sklearn", "sklearn", "certlogit.sklearn")

from scipy.special import expit, log_expit  # noqa: E402
from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

__all__ = ["FirthLogisticRegression"]


class FirthLogisticRegression(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier for two classes, whose coefficients are finite also where they are separated.

    Parameters
    ----------
    fit_intercept : bool, default True
        Whether the model has an intercept.
    correction : {"flic", "flac"}, optional
        Firth's penalty draws probabilities towards 1/2. Either correction makes them average to the observed
        rate.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features)
        For the log odds of `classes_[1]`. Zero for a feature that earlier ones determine.
    intercept_ : ndarray of shape (1,)
        Zero without `fit_intercept`.
    classes_ : ndarray of shape (2,)
        The labels, sorted.
    result_ : Fit
        The whole fit, with its intervals, tests, summary and certificate.

    Examples
    --------
    >>> from certlogit.sklearn import FirthLogisticRegression
    >>> model = FirthLogisticRegression().fit([[0], [0], [0], [1], [1]], ["no", "no", "no", "yes", "yes"])
    >>> model.result_.existence.status
    'complete'
    """

    def __init__(self, *, fit_intercept: bool = True, correction: str | None = None) -> None:
        self.fit_intercept = fit_intercept
        self.correction = correction

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit by Firth's penalized likelihood.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The features.
        y : array_like of shape (n_samples,)
            Labels of two classes.
        sample_weight : array_like of shape (n_samples,), optional
            Frequencies: a weight of 2 is the row given twice.

        Returns
        -------
        FirthLogisticRegression
            This estimator, fitted.

        Examples
        --------
        >>> from certlogit.sklearn import FirthLogisticRegression
        >>> FirthLogisticRegression().fit([[0], [1]], [0, 1], sample_weight=[3, 2]).coef_.round(3).tolist()
        [[3.555]]
        """
        correction = None if self.correction is None else check_choice("correction", self.correction, ("flic", "flac"))
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) > 2:
            raise InputError(
                f"Only binary classification is supported, but y has {len(classes)} classes. "
                "Wrap the model in OneVsRestClassifier."
            )
        if hasattr(self, "feature_names_in_"):
            X = dict(zip(self.feature_names_in_, X.T, strict=True))
        weighting: dict[str, Any] = {}
        if sample_weight is not None:
            weighting = {"weights": np.asarray(sample_weight), "weight_type": "frequency"}
        design = build_design(X=X, y=codes, intercept="always" if self.fit_intercept else False, **weighting)
        if design.source.missing:
            raise InputError("sample_weight holds NaN. Give every row a weight, zero to leave it out.")
        if not 0 < design.successes.sum() < design.totals.sum():
            raise InputError("A classifier needs rows of two classes, but y has one class. certlogit.firth fits that.")
        firth = FirthFit(design)
        self.result_: Fit = firth if correction is None else getattr(firth, correction)()
        estimates = self.result_.params.fillna(0).to_numpy(copy=True)
        self.classes_ = classes
        self.intercept_ = estimates[:1] if self.fit_intercept else np.zeros(1)
        self.coef_ = estimates[None, bool(self.fit_intercept) :]
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log odds of `classes_[1]`.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples,)
            One for each row.

        Examples
        --------
        >>> from certlogit.sklearn import FirthLogisticRegression
        >>> model = FirthLogisticRegression().fit([[0], [0], [0], [1], [1]], ["no", "no", "no", "yes", "yes"])
        >>> model.decision_function([[0], [1]]).round(3).tolist()
        [-1.946, 1.609]
        """
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, reset=False, dtype=np.float64)
        scores: Floats = X @ self.coef_[0] + self.intercept_[0]
        return scores

    def predict(self, X: Any) -> Any:
        """The likelier class.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples,)
            A label for each row.

        Examples
        --------
        >>> from certlogit.sklearn import FirthLogisticRegression
        >>> model = FirthLogisticRegression().fit([[0], [0], [0], [1], [1]], ["no", "no", "no", "yes", "yes"])
        >>> model.predict([[0], [1]]).tolist()
        ['no', 'yes']
        """
        second = self.decision_function(X) > 0
        return self.classes_[second.astype(np.intp)]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            A column for each of `classes_`.

        Examples
        --------
        >>> from certlogit.sklearn import FirthLogisticRegression
        >>> model = FirthLogisticRegression().fit([[0], [0], [0], [1], [1]], ["no", "no", "no", "yes", "yes"])
        >>> model.predict_proba([[0]]).round(3).tolist()
        [[0.875, 0.125]]
        """
        return expit(np.outer(self.decision_function(X), [-1.0, 1.0]))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`, without its underflow.

        Parameters
        ----------
        X : array_like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            A column for each of `classes_`.

        Examples
        --------
        >>> from certlogit.sklearn import FirthLogisticRegression
        >>> model = FirthLogisticRegression().fit([[0], [0], [0], [1], [1]], ["no", "no", "no", "yes", "yes"])
        >>> model.predict_log_proba([[0]]).round(3).tolist()
        [[-0.134, -2.079]]
        """
        return log_expit(np.outer(self.decision_function(X), [-1.0, 1.0]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
