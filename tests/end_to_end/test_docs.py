"""The manual holds together."""

import re
from collections import Counter

import pytest

from generate_docs import generated
from harness import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), flags=re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_generated_files_are_current(monitor):
    for path, content in generated(monitor.program).items():
        assert path.read_text() == content, "run scripts/generate_docs.py"


def test_the_manual_has_a_rule_for_each_finding_in_the_catalogue():
    catalogue = (ROOT / "src/analysis/findings/catalogue.hpp").read_text()
    ids = set(re.findall(r'constexpr const char\* (\w+) = "\1";', catalogue))
    rules = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/findings.md").read_text(), flags=re.M)
    assert sorted(rules) == sorted(ids)


@pytest.mark.parametrize(
    ("record", "feature"), [("counter_sample", "counters"), ("gpu_op_event", "kernels")]
)
def test_the_machinery_names_no_features_record_outside_its_list(record, feature):
    sources = (ROOT / "src").rglob("*.?pp")
    users = {path.relative_to(ROOT / "src") for path in sources if record in path.read_text()}
    assert any(path.parts[:2] == ("features", feature) for path in users)
    outside = {str(path) for path in users if path.parts[0] not in ("features", "import")}
    assert outside == {"pipeline/record_types.hpp"}


def test_the_architecture_names_each_folder_and_includes_point_down_its_table():
    section = (ROOT / "docs/architecture.md").read_text().split("## Layers")[1].split("\n## ")[0]
    layers = re.findall(r"^\| `(\w+)` \|", section, flags=re.M)
    assert sorted(layers) == sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir())
    for path in (ROOT / "src").rglob("*.?pp"):
        own = path.relative_to(ROOT / "src").parts[0]
        if path.name == "records.hpp":  # every layer above the model sees a feature's records
            own = "model"
        text = path.read_text()
        if own == "model":
            text = re.sub(r'#include "features/\w+/records.hpp', "", text)
        if own == "inject":  # the tracer shares the stack reader's knowledge of CPython and DWARF
            text = re.sub(r'#include "features/stacks/(cpython|memory|native)/', "", text)
        used = set(re.findall(r'#include "(\w+)/', text)) - {
            own,
            "gpu_monitor",
            "generated",
        }
        assert used <= set(layers[layers.index(own) :]), path
        peers = {"job", "collect", "analysis", "report"}
        assert own not in peers or not used & peers, path


def test_no_two_types_share_a_name():
    """The linker would give both the same inline functions, and say nothing."""
    names = Counter()
    for path in (ROOT / "src").rglob("*.?pp"):
        text = path.read_text().partition("\nnamespace gpumon {\n")[2]
        text = re.sub(r"^namespace (\w+ )?\{$.*?^\}  // namespace", "", text, flags=re.S | re.M)
        names.update(re.findall(r"^(?:struct|class) (\w+)(?: final)?(?: : .*)? \{", text, re.M))
    assert names["summary"] == 1
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("selft", ["selftest"]),
        ("-r -o x --tr", ["--trace"]),
        ("-i 5 gpu_monito", ["gpu_monitor"]),
        ("-r ls --tr", []),
        ("report --ht", ["--html"]),
        ("selftest --load pcie_t", ["pcie_to_gpu"]),
    ],
)
def test_bash_completes(monitor, typed, offered):
    words = f"COMP_WORDS=(gpu_monitor {typed}); COMP_CWORD={len(typed.split())}"
    script = f"source {ROOT}/share/completion.bash; {words}; _gpu_monitor; echo ${{COMPREPLY[@]}}"
    assert sorted(set(monitor.shell(script).stdout.split())) == offered


def test_every_feature_is_in_the_list_of_features():
    folder = ROOT / "src/features"
    declared = {
        name
        for header in folder.glob("*/feature.hpp")
        for name in re.findall(r"struct (\w+) : feature \{", header.read_text())
    }
    assert declared == {f"{path.parent.name}_feature" for path in folder.glob("*/feature.hpp")}
    listed = re.findall(r"^ +(\w+_feature)\b", (folder / "feature_list.hpp").read_text(), re.M)
    assert set(listed) == declared
