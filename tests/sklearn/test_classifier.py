"""The scikit-learn adapter."""

import importlib
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import certlogit as cl
import certlogit.sklearn
from certlogit.sklearn import FirthLogisticRegression

DATA = pd.read_csv(Path(__file__).parents[2] / "examples" / "endometrial.csv")
X, Y = DATA[["NV", "PI", "EH"]], DATA.HG


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("correction", [None, "flic", "flac"])
def test_check_estimator(correction):
    outcomes = check_estimator(FirthLogisticRegression(correction=correction))
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 50


def test_it_is_the_firth_fit_and_survives_pickling():
    model = pickle.loads(pickle.dumps(FirthLogisticRegression().fit(X, Y.map({0: "low", 1: "raised"}))))
    fit = cl.firth("HG ~ NV + PI + EH", DATA)
    np.testing.assert_allclose([*model.intercept_, *model.coef_[0]], fit.params)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], model.result_.predict(X))
    pd.testing.assert_frame_equal(model.result_.conf_int(), fit.conf_int())
    assert set(model.predict(X)) == {"low", "raised"}


@pytest.mark.parametrize("correction", ["flic", "flac"])
def test_corrected_probabilities_average_to_the_weighted_rate(correction):
    weights = np.random.default_rng(0).uniform(0.2, 3, len(Y))
    model = FirthLogisticRegression(correction=correction).fit(X, Y, sample_weight=weights)
    assert weights @ model.predict_proba(X)[:, 1] == pytest.approx(weights @ Y)


def test_cross_validated_probabilities_do_not_depend_on_scaling():
    models = FirthLogisticRegression(), make_pipeline(StandardScaler(), FirthLogisticRegression())
    np.testing.assert_allclose(*(cross_val_predict(model, X, Y, method="predict_proba") for model in models), atol=1e-6)
    search = GridSearchCV(models[0], {"correction": [None, "flic", "flac"]}, scoring="neg_log_loss", cv=3).fit(X, Y)
    assert (search.cv_results_["mean_test_score"] > -np.log(2)).all()


@pytest.mark.parametrize("convert", [np.asarray, lambda array: pd.DataFrame(array, columns=list("abc"))])
def test_constant_and_redundant_features_get_zero(convert):
    dummies = OneHotEncoder(sparse_output=False).fit_transform([[0], [0], [0], [1], [1]])
    model = FirthLogisticRegression().fit(convert(np.column_stack([np.full(5, 2), dummies])), [0, 0, 0, 1, 1])
    np.testing.assert_allclose([*model.intercept_, *model.coef_[0]], [np.log(5), 0, -np.log(35), 0])


def test_without_an_intercept():
    model = FirthLogisticRegression(fit_intercept=False).fit([[1], [1], [1]], [0, 1, 1])
    assert (model.intercept_[0], model.coef_[0, 0]) == (0, pytest.approx(np.log(2.5 / 1.5)))


def test_mistakes_are_named(monkeypatch):
    with pytest.raises(cl.InputError, match="'flic', 'flac'"):
        FirthLogisticRegression(correction="flick").fit(X, Y)
    with pytest.raises(cl.InputError, match="sample_weight holds NaN"):
        FirthLogisticRegression().fit(X, Y, sample_weight=Y.where(X.PI > 5, np.nan) + 1)
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.delitem(sys.modules, "certlogit.sklearn")
    with pytest.raises(cl.MissingDependencyError, match="'sklearn' extra"):
        importlib.import_module("certlogit.sklearn")
