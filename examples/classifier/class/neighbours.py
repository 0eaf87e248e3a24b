from typing import Any

from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def clean(table: Any) -> Any:
    return table.fillna(table.mean())


def predict(train: Any, unlabelled: Any) -> Any:
    model = make_pipeline(StandardScaler(), KNeighborsClassifier())
    return model.fit(clean(train.drop(columns="passed")), train["passed"]).predict(unlabelled)
