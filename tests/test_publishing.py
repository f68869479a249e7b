from benchmarks.harness import Figures
from benchmarks.publishing import publish

PAGE = "# P\n\n### A (`one`)\n\nold\n\n## Next\n\n### B (`one`)\n\nold\n"
README = "| Job | Result |\n|---|---|\n| first | old |\n| second | old |\n\n| Page | Covers |\n"


def test_figures_replace_their_own_section_and_row(tmp_path):
    page, readme = tmp_path / "docs" / "performance.md", tmp_path / "README.md"
    page.parent.mkdir()
    page.write_text(PAGE)
    readme.write_text(README)
    for title in "ABCCA":
        publish("one", Figures(title, "how", ["x"], [[1], [2]], slice(-1, None), ("first", title)), tmp_path)
    table = "how\n\n| x |\n| --- |\n| 2 |\n"
    assert page.read_text() == PAGE.replace("old\n", table) + f"\n### C (`one`)\n\n{table}"
    assert readme.read_text() == README.replace("first | old", "first | A")
