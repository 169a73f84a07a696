"""The manual's snippets run, its links lead somewhere, and every public name has a docstring."""

import re
import runpy
import subprocess
import sys
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
REFERENCE = runpy.run_path(ROOT / "docs" / "reference.py")


def program_of(page):
    """The page's snippets as one program, on the lines that they have in the page."""
    lines, inside = [], False
    for line in page.read_text(encoding="utf-8").splitlines():
        is_fence = line.startswith("```")
        lines.append(line if inside and not is_fence else "")
        inside = line == "```python" if is_fence else inside
    return "\n".join(lines)


@pytest.mark.subprocess
@pytest.mark.parametrize(
    "page", [page for page in PAGES if program_of(page).strip()], ids=lambda page: page.name
)
def test_snippets_run(page, tmp_path):
    for optional in re.findall(r"^(?:import|from) (onnxruntime|torch)\b", program_of(page), re.M):
        pytest.importorskip(optional)
    script = tmp_path / f"{page.stem}_snippets.py"
    script.write_text(program_of(page), encoding="utf-8")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


@pytest.mark.parametrize("module", REFERENCE["MODULES"])
def test_every_public_name_has_a_docstring(module):
    assert list(REFERENCE["undocumented"](module)) == []


def test_a_missing_docstring_is_found(monkeypatch):
    module = types.ModuleType("paddle_compat.planted")
    source = "class Thing:\n  def method(self): pass\n  size = property(lambda self: 0)"
    exec(f"__all__ = ['Thing']\n{source}", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    found = [name.partition("planted.")[2] for name in REFERENCE["undocumented"](module.__name__)]
    assert found == ["Thing", "Thing.method", "Thing.size"]
