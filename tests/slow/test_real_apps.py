"""Manim, Streamlit and the boosting libraries, with proctor built against a Python that has them.

`scripts/test --apps` makes such a build. With PROCTOR_PICTURES, a frame and the page are saved there.
"""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import wait_until

pytestmark = pytest.mark.skipif(
    not find_spec("manim"), reason="this Python lacks Manim; use scripts/test --apps"
)
PICTURES = os.environ.get("PROCTOR_PICTURES")

SCENE = """
    from manim import *
    class Demo(Scene):
        def construct(self):
            square = Square(color=BLUE, fill_opacity=0.5)
            self.play(Create(square), Write(Text("proctor").to_edge(UP)))
            self.play(Transform(square, Circle(color=RED, fill_opacity=0.5)))
    if __name__ == "__main__":
        with tempconfig({"quality": "low_quality"}):
            Demo().render()
"""
PAGE = """
    import numpy as np, streamlit as st
    st.title("Confined")
    st.write("The sum is", int(np.arange(10).sum()))
    st.line_chart(np.sin(np.arange(60) / 6))
"""


def test_manim_scene_renders(namespaced_proctor):
    import av

    proctor = namespaced_proctor
    result = proctor.run(SCENE, "--policy", "workbench", "--artifacts", "out")
    assert result["passed"], result["stderr"]
    (video_artifact,) = (item for item in result["artifacts"] if item["path"].endswith("/Demo.mp4"))
    with av.open(proctor.scratch_directory / "out" / video_artifact["path"]) as video:
        frames = [frame.to_image() for frame in video.decode(video=0)]
    red, green, _ = frames[-1].getpixel((frames[-1].width // 2, frames[-1].height // 2))
    assert video_artifact["type"] == "video/mp4" and len(frames) >= 30 and red > 2 * green
    if PICTURES:
        frames[-1].save(Path(PICTURES, "frame.png"))
    (by_shell,) = proctor.run_repl_entries(
        ["!manim -ql scene.py Demo"], "--policy", "workbench", "--data", "main.py:scene.py"
    )
    assert any(item["path"].endswith("/Demo.mp4") for item in by_shell["artifacts"]), by_shell


def test_streamlit_page_loads(namespaced_proctor):
    from selenium import webdriver

    proctor = namespaced_proctor
    options = webdriver.ChromeOptions()
    for flag in "--headless", "--no-sandbox", "--no-proxy-server", "--window-size=900,700":
        options.add_argument(flag)
    # Block every host except the forwarded loopback port.
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    command = (
        "repl",
        "--policy",
        "workbench",
        "--expose",
        "0:8501",
        "--data",
        proctor.write("page.py", PAGE),
    )
    with proctor.start(*command) as process, webdriver.Chrome(options, service) as browser:
        url = process.stderr.readline().split()[-1].decode()
        process.stdin.write(
            b"!streamlit run page.py --server.headless true --browser.gatherUsageStats false &\n"
        )
        process.stdin.flush()
        wait_until(lambda: b"URL" in process.stdout.readline(), 60)
        browser.get(url)
        wait_until(lambda: "The sum is 45" in browser.find_element("tag name", "body").text, 60)
        wait_until(lambda: browser.find_elements("css selector", "canvas, svg.marks"), 60)
        if PICTURES:
            browser.save_screenshot(f"{PICTURES}/page.png")


MODELS = """
    import lightgbm, optuna, shap, xgboost
    from sklearn.datasets import make_classification
    X, y = make_classification(2000, random_state=0)
    model = lightgbm.LGBMClassifier(verbose=-1).fit(X[:1500], y[:1500])
    other = xgboost.XGBClassifier(n_estimators=20).fit(X[:1500], y[:1500])
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(lambda trial: trial.suggest_float("x", -1, 1) ** 2, n_trials=12, n_jobs=1)
    print(model.score(X[1500:], y[1500:]), other.score(X[1500:], y[1500:]), study.best_value)
    print(shap.TreeExplainer(other).shap_values(X[:5]).shape)
"""


@pytest.mark.parametrize("tier", ["both", "landlock"])
def test_boosting_results_match_unconfined_run(namespaced_proctor, tier):
    proctor = namespaced_proctor
    proctor.tier = tier
    result = proctor.run(MODELS, "--policy", "science")
    control_output = subprocess.check_output(
        [sys.executable, proctor.scratch_directory / "main.py"], text=True
    )
    assert result["stdout"] == control_output and float(control_output.split()[0]) > 0.8, result
    assert result["memory_kb"] < 100_000
