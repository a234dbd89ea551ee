import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC, OneClassSVM

from tapmine.detect.svm import Scaler, Svm, fit_one_class


def naive_decision(model, rows):
    points = (rows - model.scaler.mean) / model.scaler.scale
    return [
        model.intercept
        + sum(
            weight * np.exp(-model.gamma * sum((point - vector) ** 2))
            for vector, weight in zip(model.vectors, model.weights, strict=True)
        )
        for point in points
    ]


def skewed_rows(count, features=12, seed=0):
    rng = np.random.default_rng(seed)
    busy = rng.lognormal(0, 0.5, (count, 1))
    return rng.poisson(busy * rng.uniform(0.2, 30, features)).astype(np.float32)


@given(
    seed=st.integers(0, 99),
    count=st.sampled_from([0, 1, 5, 6, 7, 12, 13, 121]),
    features=st.integers(1, 20),
    vectors=st.integers(1, 35),
    gamma=st.sampled_from([0.01, 0.3, 4.0]),
)
def test_decisions_match_the_naive_sum(seed, count, features, vectors, gamma):
    rng = np.random.default_rng(seed)
    scaler = Scaler(rng.normal(size=features), rng.uniform(0.5, 2, features))
    model = Svm(scaler, rng.normal(size=(vectors, features)), rng.normal(size=vectors), gamma, 0.5)
    rows = rng.normal(size=(count, features))
    np.testing.assert_allclose(model.decision(rows), naive_decision(model, rows), atol=1e-4)


@pytest.mark.parametrize(("nu", "gamma"), [(0.02, 0.02), (0.1, 0.08), (0.5, 0.08), (0.05, 2.0)])
def test_the_screen_decides_as_scikit_learn_does(nu, gamma):
    rows = skewed_rows(8000)
    scaler = Scaler.fit(rows[:2000])
    fitted = OneClassSVM(nu=nu, gamma=gamma).fit(scaler(rows[:2000]))
    model = Svm.from_sklearn(fitted, scaler)
    expected = fitted.decision_function(scaler(rows))
    clear = np.abs(expected) > 1e-4 * -model.intercept
    assert clear.mean() > 0.8
    assert (model.screen(rows) == (expected < 0))[clear].all()
    assert (model.screen(rows) == (model.decision(rows) < 0)).all()


def test_a_two_class_model_scores_as_scikit_learn_does():
    rows = skewed_rows(600)
    scaler = Scaler.fit(rows)
    fitted = SVC(gamma=0.1).fit(scaler(rows), rows[:, 0] > rows[:, 0].mean())
    found = Svm.from_sklearn(fitted, scaler).decision(rows)
    np.testing.assert_allclose(found, fitted.decision_function(scaler(rows)), atol=1e-4)


def test_a_score_does_not_depend_on_its_batch():
    rows = skewed_rows(1000)
    model = fit_one_class(rows, Scaler.fit(rows), 0.3, 0.1)
    assert [model.decision(row[None])[0] for row in rows] == model.decision(rows).tolist()


def test_a_huge_value_is_finite_and_odd():
    rows = skewed_rows(500)
    model = fit_one_class(rows, Scaler.fit(rows), 0.1, 0.1)
    rows[0] = 3e38
    assert model.decision(rows)[0] == pytest.approx(model.intercept)
    assert model.screen(rows)[0]


def test_identical_rows_fit_and_screen_without_warnings(recwarn):
    rows = np.ones((400, 3))
    assert not fit_one_class(rows, Scaler.fit(rows), 0.5, 0.3).screen(rows).any()
    assert not recwarn.list


AVX2_CHECK = """
import llvmlite.binding, numba, numpy as np
llvmlite.binding.get_host_cpu_features = lambda: {"avx2": True}
from tapmine.detect.svm import Scaler, Svm
from tapmine_kernels.rbf import gaussian_sums as kernel
model = Svm(Scaler.identity(3), np.eye(3), np.ones(3), 0.5, 0.0)
assert abs(model.decision(np.zeros((1, 3)))[0] - 3 * np.exp(-0.5)) < 1e-5
print(kernel.inspect_asm(kernel.signatures[0]))
"""


def test_the_scorer_is_right_and_vectorised_without_avx512(tmp_path):
    from llvmlite.binding import get_host_cpu_features

    if not get_host_cpu_features().get("avx2") or os.environ.get("NUMBA_DISABLE_JIT"):
        pytest.skip("needs AVX2 and the compiler")
    haswell = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    environment = {**os.environ, **haswell, "NUMBA_CACHE_DIR": str(tmp_path)}
    code = subprocess.check_output([sys.executable, "-c", AVX2_CHECK], env=environment, text=True)
    assert "zmm" not in code
    assert sum("vfmadd" in line and "ymm" in line for line in code.splitlines()) >= 72
