"""The science policy, with the real libraries."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest
from support import (
    PYTHON,
    SOURCE_ROOT,
    index_grades_by_student,
    list_children,
    list_verdicts,
    parse_json_lines,
    wait_until,
)

pytestmark = pytest.mark.skipif(
    not all(map(find_spec, ["sklearn", "pandas", "seaborn", "plotly"])),
    reason="a library is not installed",
)
SCIENCE = "--policy", "science"
EXAMPLE = SOURCE_ROOT / "examples/classifier"

ANALYSIS = """
    import pandas as pd, matplotlib.pyplot as plt
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score
    table = pd.read_csv("train.csv").dropna()
    table.to_csv("clean.csv", index=False)
    X, y = table.drop(columns="passed"), table["passed"]
    for model in LogisticRegression(max_iter=999), HistGradientBoostingClassifier(max_iter=20):
        print(cross_val_score(model, X, y, n_jobs=-1).mean() > 0.75)
    table.plot.scatter("hours", "attendance", title="Résumé")
    plt.show()
"""


@pytest.mark.parametrize("tier", ["both", "landlock"])
def test_data_cleaning_training_and_plotting_work(namespaced_proctor, tier):
    proctor = namespaced_proctor
    proctor.tier = tier
    result = proctor.run(
        ANALYSIS, *SCIENCE, "--data", EXAMPLE / "assignment/train.csv", "--artifacts", "out"
    )
    assert (result["stdout"], result["stderr"]) == ("True\nTrue\n", ""), result["message"]
    assert [(item["path"], item["type"]) for item in result["artifacts"]] == [
        ("clean.csv", "text/csv"),
        ("figure-1.png", "image/png"),
    ]
    assert (proctor.scratch_directory / "out/figure-1.png").read_bytes().startswith(b"\x89PNG")
    assert (
        result["cpu_ms"] > 0 and result["memory_kb"] > 0 and not os.listdir(proctor.temp_directory)
    )


def test_figures_are_saved_for_libraries_imported_later(proctor):
    entries = [
        "1",
        "import seaborn, matplotlib.pyplot as plt",
        "seaborn.histplot([1, 2]); plt.figure(); plt.show()",
    ]
    *_, two, one = proctor.run_repl_entries(
        [*entries, "import plotly.graph_objects as go; go.Figure().show()"], *SCIENCE
    )
    assert [item["path"] for item in two["artifacts"] + one["artifacts"]] == [
        "figure-1.png",
        "figure-2.png",
        "figure-1.html",
    ]


def test_each_fork_has_working_blas_and_independent_random_state(server):
    source = "import numpy as np\na = np.ones((1200, 1200)); print((a @ a).sum(), np.linalg.det(np.eye(500)), np.random.rand())"
    outputs = [server.run(source, policy="science")["stdout"].split() for _ in range(3)]
    assert {tuple(item[:2]) for item in outputs} == {("1728000000.0", "1.0")}
    assert len({item[2] for item in outputs}) == 3


def test_preloaded_library_memory_is_not_charged(proctor):
    source = "import pandas, sklearn.ensemble, matplotlib.pyplot\nprint(pandas.Series([1]).sum())"
    assert proctor.run(source, *SCIENCE, "--memory", "24M", "--time", "0.3s")["stdout"] == "1\n"
    assert (
        proctor.run_repl_entries([source.replace("\n", "; ")], *SCIENCE, "--memory", "24M")[0][
            "stdout"
        ]
        == "1\n"
    )


def test_science_memory_limit_and_disk_quota_are_enforced(proctor):
    make_allocating_source = "import numpy as np\nheld = [np.ones(2**24) for _ in range({})]".format
    assert proctor.run(make_allocating_source(4), *SCIENCE)["memory_kb"] > 500_000
    assert "more than 2G" in proctor.run(make_allocating_source(18), *SCIENCE)["message"]
    make_writing_source = "for n in range({}): open(f'{{n}}.bin', 'wb').write(bytes(10**7))".format
    assert proctor.run(make_writing_source(9), *SCIENCE)["passed"]
    assert proctor.run(make_writing_source(12), *SCIENCE)["verdict"] == "file_limit"


def test_science_policy_refuses_subprocess_and_standard_refuses_numpy(proctor):
    assert proctor.run("import subprocess", *SCIENCE)["verdict"] == "policy_violation"
    assert proctor.run("import numpy")["verdict"] == "policy_violation"


def test_missing_library_is_reported_and_virtual_environment_is_supported(proctor):
    policy = "extends: science\nimports: {allow: [rare]}\nlibraries: {rare-package: [rare]}\n"
    proctor.write("p.yaml", policy)
    missing = proctor.run("import rare", "--policy", "p.yaml")
    assert "Install rare-package" in missing["message"] and missing["needs_review"]
    assert "needs_review" not in proctor.run("import numpy.nothing", "--policy", "p.yaml")

    def get_installed_libraries():
        found = json.loads(proctor("doctor", "--json", "--policy", "p.yaml").stdout)["libraries"]
        return {item["name"]: item["installed"] for item in found}

    assert (
        get_installed_libraries()["scikit-learn"] and not get_installed_libraries()["rare-package"]
    )
    subprocess.run(
        [PYTHON, "-m", "venv", "--without-pip", proctor.scratch_directory / "venv"], check=True
    )
    # This library starts a thread, which would not survive a fork, so it must not be preloaded.
    library = "import threading\nthreading.Thread(target=threading.Event().wait, args=[20], daemon=True).start()\nn = 7"
    proctor.write(f"venv/lib/python3.{sys.version_info.minor}/site-packages/rare.py", library)
    proctor.write("p.yaml", policy + "site: [venv]")
    assert proctor.run("import rare; print(rare.n)", "--policy", "p.yaml")["stdout"] == "7\n"
    assert get_installed_libraries()["rare-package"]
    shutil.rmtree(proctor.scratch_directory / "venv/lib")
    assert "another Python" in proctor("run", "--policy", "p.yaml", "main.py").stderr


def test_idle_zygote_count_is_capped(proctor):
    with proctor.start("serve", "--stdio", "--trusted", "--quiet", "--jobs", "2") as process:
        for n in range(24):
            policy = proctor.write(f"p{n}.yaml", f"extends: open\nhash_seed: {n}")
            process.stdin.write(
                json.dumps({"op": "run", "source": "", "policy": str(policy)}).encode() + b"\n"
            )
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["result"]["passed"]
        wait_until(lambda: len(list_children(process.pid)) == 16)


def test_data_frames_and_arrays_are_compared_with_tolerance(proctor):
    table = "pd.DataFrame({{'a': [{}, None], '{}': ['x', None]}}, index=[0, {}])".format
    expected = [table(0.3, "b", 1), table(0.31, "b", 1), table(0.3, "c", 1), table(0.3, "b", 2)]
    cases = [{"call": "table()", "expect": item} for item in expected]
    cases += [{"call": "table()['a']", "expect": "pd.Series([0.3, None])"}]
    cases += [
        {"call": "table()['a'].to_numpy()", "expect": f"np.array([0.3, {item}])"}
        for item in ("np.nan", 0)
    ]
    source = f"import pandas as pd\ndef table(): return {table('0.1 + 0.2', 'b', 1)}"
    grade = proctor.grade(
        source, cases, policy="science", tolerance=1e-9, setup="import pandas as pd, numpy as np"
    )
    assert [item == "pass" for item in list_verdicts(grade)] == [
        True,
        False,
        False,
        False,
        True,
        True,
        False,
    ]


def test_classifier_is_scored_on_private_labels(proctor):
    shutil.copytree(EXAMPLE / "class", proctor.scratch_directory / "class")
    shutil.copy(EXAMPLE / "assignment/solutions/fail/peeks.py", proctor.scratch_directory / "class")
    forged_source = "\nopen('labels.csv', 'w').write('passed\\n' + '1\\n' * 60)\ndef predict(*_): return [1] * 60"
    proctor.write("class/forges.py", (EXAMPLE / "class/one_rule.py").read_text() + forged_source)
    grades = index_grades_by_student(proctor("batch", "--json", EXAMPLE / "assignment", "class"))
    scores = {name: grade["score"] for name, grade in grades.items()}
    assert scores["peeks"] == scores["forges"] == 1 < scores["one_rule"] < scores["neighbours"] == 5
    assert grades["peeks"]["tests"][1]["error"]["type"] == "FileNotFoundError"


def test_private_file_cannot_also_be_provided(proctor):
    assignment = proctor.write_test_assignment(
        {"test_it.py": "import solution\nassert 1", "d/a.csv": "1"},
        provide=["d"],
        private=["d/a.csv"],
    )
    completed = proctor("grade", assignment, proctor.write("a.py"))
    assert completed.returncode == 2 and "provided too" in completed.stderr
    assert (
        parse_json_lines(proctor("policy", "show", "science", "--json"))[0]["limits"]["cpus"]
        == "1.5"
    )
