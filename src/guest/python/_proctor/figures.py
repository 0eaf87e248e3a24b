"""Patches matplotlib and plotly so that `show` saves figure-N files in the working directory."""

import os
import sys
from _frozen_importlib_external import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def find_unused_path(extension: str) -> str:
    number = 1
    while os.path.lexists(path := f"{os.environ['HOME']}/figure-{number}.{extension}"):
        number += 1
    return path


# Bytecode in session files of format version 1 can refer to this name.
next_path = find_unused_path


def patch_pyplot(pyplot: "Any") -> None:
    def show_all_figures(*_: object, **__: object) -> None:
        """Saves each open figure as figure-N.png, and closes it."""
        for number in pyplot.get_fignums():
            pyplot.figure(number).show()
        pyplot.close("all")

    def show_figure(figure: "Any", *_: object, **__: object) -> None:
        figure.savefig(find_unused_path("png"), bbox_inches="tight")

    pyplot.show, pyplot.Figure.show = show_all_figures, show_figure


def patch_plotly(renderers: "Any") -> None:
    def show_figure(fig: object, *_: object, **__: object) -> None:
        """Saves the figure as figure-N.html."""
        sys.modules["plotly.io"].write_html(fig, find_unused_path("html"))

    renderers.show = show_figure


PATCHES = {"matplotlib.pyplot": patch_pyplot, "plotly.io._renderers": patch_plotly}


class PatchingFinder:
    """Applies the matching function of `PATCHES` after a module is imported."""

    @staticmethod
    def find_spec(name: str, path: "Any" = None, target: object = None) -> object:
        spec = PathFinder.find_spec(name, path) if name in PATCHES else None
        if spec:
            execute_module: Callable[[object], None] = spec.loader.exec_module

            def execute_and_patch_module(module: object) -> None:
                execute_module(module)
                PATCHES[name](module)

            spec.loader.exec_module = execute_and_patch_module
        return spec


finders: "list[Any]" = sys.meta_path
finders.insert(0, PatchingFinder)
