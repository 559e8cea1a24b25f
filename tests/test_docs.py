"""The examples in the README and the manual run, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from conftest import DATA

ROOT = DATA.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@every_page
def test_examples_run(page, cli):
    """Blocks marked `console` need a server, a cluster or a GPU, and have tests of their own."""
    shutil.copytree(DATA, "data")
    names = {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            Path("example.toml").write_text(code)
            cli("run example.toml data/box.mp4 -f")
        elif language == "csv":
            Path("example.csv").write_text(code)
            cli("track data/box.mp4 --boxes example.csv --end 20 -f")
        elif language == "sh":
            for command in re.findall(r"(?:^|uv run )segtrack ([^&\n#]*)", code, re.M):
                cli("", *shlex.split(command))


@every_page
def test_links_and_named_tests_exist(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/*.py"))
    assert all(f"def {name}(" in tests for name in re.findall(r"`(test_\w+)`", text))
