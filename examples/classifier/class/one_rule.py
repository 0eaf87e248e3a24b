from typing import Any


def clean(table: Any) -> Any:
    return table.fillna(table.mean())


def predict(train: Any, unlabelled: Any) -> Any:
    return unlabelled["hours"] > 4
