from typing import Any

from sklearn.linear_model import LogisticRegression


def clean(table: Any) -> Any:
    return table.fillna(table.mean())


def predict(train: Any, unlabelled: Any) -> Any:
    model = LogisticRegression(max_iter=1000)
    return model.fit(clean(train.drop(columns="passed")), train["passed"]).predict(unlabelled)
