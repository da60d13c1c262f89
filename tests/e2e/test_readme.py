"""What the README tells a newcomer to paste does what it says, and the manual's links hold."""

import re
import subprocess

import pytest
from harness import ROOT

PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("clients/*/README.md")])]


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGES[0].read_text(), re.DOTALL)[1]


def test_the_pasted_stale_set_gets_the_replies_in_its_comments(start_server):
    script = block("bash").replace("11211", str(start_server().port))
    run = subprocess.run(["bash", "-c", script], capture_output=True, text=True, timeout=20)
    replies = re.sub(r"c\d+", "c<token>", run.stdout).splitlines()
    assert replies == re.findall(r"# (.*?):", script)
    assert len(replies) == 4


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
