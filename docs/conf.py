"""Builds the manual as a site: `sphinx-build docs site`."""

import re
from pathlib import Path

from sphinx.application import Sphinx

from ruleengine import __version__

project, release = "ruleengine", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_show_copyright = False
default_role = "literal"
myst_heading_anchors = 4
napoleon_use_ivar = True
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    # Estimators show the methods of our own base classes, and not those of these.
    "inherited-members": "BaseEstimator, _MetadataRequester, RegressorMixin, Learner, Exception, BaseException, dict, tuple",
}
autodoc_inherit_docstrings = False
# Pygments has no lexer for CSV, and one page shows rules that are wrong.
suppress_warnings = ["misc.highlighting_failure"]


def _with_readme_as_index(app: Sphinx, name: str, source: list[str]) -> None:
    if name == "index":
        readme = (Path(app.srcdir).parent / "README.md").read_text(encoding="utf-8")
        source[0] = readme.replace("](docs/", "](") + source[0]
    # What follows a fence's language is for the tests.
    source[0] = re.sub(r"(?m)^(```\w+) .*$", r"\1", source[0].replace("](../README.md", "](index.md"))


def _is_scikit_learn_plumbing(app: Sphinx, what: str, name: str, *_: object) -> bool | None:
    return True if re.fullmatch(r"set_\w+_request|set_output", name) else None


def setup(app: Sphinx) -> None:
    app.connect("source-read", _with_readme_as_index)
    app.connect("autodoc-skip-member", _is_scikit_learn_plumbing)
