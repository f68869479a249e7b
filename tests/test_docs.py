"""Runs the examples of the README and docs/, each page in order, in a folder that holds `rulesets/`.

- A fence such as ```` ```rules file=a.rules ```` (in any language) is written to that file.
- `rules` fences must load, unless they are marked `invalid`.
- `pycon` fences are doctests, and `python` fences must run.
- In `console` fences each `$ ruleengine …` or `$ cat FILE` must print what follows it, standard output
  and then standard error. `...` stands for any text.
- `sh` fences hold what cannot run here, such as installing or serving.
"""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

import ruleengine

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_console(block, cli):
    for entry in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, _, expected = entry.partition("\n")
        program, *words = shlex.split(command, comments=True)
        if program == "cat":
            shown = Path(words[0]).read_text(encoding="utf-8-sig")
        else:
            assert program == "ruleengine"
            status, out, err = cli(*words)
            shown = out + err
            assert status != 2 or "error" in expected, f"{command}\n{shown}"
        assert doctest.OutputChecker().check_output(expected, shown, LOOSELY), f"{command}\n{shown}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_do_what_they_show(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "rulesets", tmp_path / "rulesets")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, options, block in FENCE.findall(page.read_text(encoding="utf-8")):
        file = re.search(r"file=(\S+)", options)
        if file:
            Path(file[1]).write_text(block, encoding="utf-8")
        if language == "rules" and "invalid" not in options:
            ruleengine.load(file[1]) if file else ruleengine.parse(block)
        elif language == "console":
            run_console(block, cli)
        elif language == "python" and not file:
            exec(block, names)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            report = []
            outcome = doctest.DocTestRunner(optionflags=LOOSELY).run(
                test, out=report.append, clear_globs=False
            )
            assert not outcome.failed, "".join(report)
            names = test.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = FENCE.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
