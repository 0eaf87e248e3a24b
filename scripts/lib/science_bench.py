"""Times data science jobs on a warm server against a fresh python3."""

import importlib.util
import sys
import time

from measure import (
    BenchmarkContext,
    compute_medians,
    import_client_package,
    print_time_row,
    require,
    run,
    time_alternately,
)

SMALL = """
import numpy as np, pandas as pd
from sklearn.linear_model import LogisticRegression
rng = np.random.default_rng({seed})
table = pd.DataFrame(rng.normal(size=(200, 4)), columns=list("abcd"))
label = table.a + table.b > 0
print(LogisticRegression().fit(table, label).score(table, label))
"""
TRAINING = """
from sklearn.datasets import make_classification
from sklearn import ensemble, neural_network
X, y = make_classification(20000, 40, random_state=0)
print(round({model}.fit(X, y).score(X, y), 2))
"""
MODELS = {
    "a forest": "ensemble.RandomForestClassifier(60, random_state=0)",
    "boosting (OpenMP)": "ensemble.HistGradientBoostingClassifier(max_iter=1500, early_stopping=False)",
    "a network (BLAS)": "neural_network.MLPClassifier((300, 300), max_iter=15, random_state=0)",
}


def benchmark_science(context: BenchmarkContext) -> None:
    if not importlib.util.find_spec("sklearn"):
        print(f"{'data work':44}skipped: scikit-learn is not installed")
        return
    proctor = import_client_package()

    def run_with_proctor(source: str) -> bytes:
        return str(proctor.run(source, policy="science").stdout).encode()

    def run_with_python(source: str) -> bytes:
        return run([sys.executable, "-c", source])

    def time_small(seed: int) -> list[float]:
        source, seconds, outputs = SMALL.format(seed=seed), [], set()
        for side in run_with_proctor, run_with_python:
            started = time.perf_counter()
            outputs.add(side(source))
            seconds.append(time.perf_counter() - started)
        require(len(outputs) == 1 and b"" not in outputs, "a small job")
        return seconds

    def time_training(name: str, source: str) -> None:
        require(run_with_proctor(source) == run_with_python(source) != b"", name)
        print_time_row(
            f"training {name}",
            time_alternately(lambda: run_with_proctor(source), lambda: run_with_python(source)),
        )

    time_small(0)
    warm, fresh = compute_medians([time_small(seed) for seed in range(1, 12)])
    print_time_row("a small pandas and scikit-learn job", (warm, fresh))
    for name, model in MODELS.items():
        time_training(name, TRAINING.format(model=model))
