import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared_data import shared
from whyscore.method.calls import Failed
from whyscore.method.splitting import split

A, B = "Bonds of 2.78 Å suit Fe(III) in Pm-3m.", "Mn2+ fits site No. 2. It is 3. 5 more."
TITLED = [
    "### Reason {n}. **{key}**\n{text}",
    "### Reason {n}. **[{key}]**\n [{text}] ",
    "### Reason {n}. **{key}**\\n {text} \\n",
    "### Reason {n}. **{key}:** {text}",
    "### Reason {n}. **{key}** {text}",
    "### Reason {n}: {key}\n\n{text}",
    "###Reason {n} - **{key}**: {text}",
    "**Reason {n}: {key}**\n{text}",
    "**Reason {n}.** **{key}**\n{text}",
    "### Reason {n}\n**{key}**\n{text}",
    "## {n}. {key}\n{text}",
    "### **{key}**\n{text}",
    "**{key}:** {text}",
    "**{n}. {key}**\n{text}",
    "{n}. **{key}**: {text}",
    "{n}. **{key}**\n   {text}",
    "{n}) **{key}** - {text}",
    "- **{key}:** {text}",
    "• **{key}**: {text}",
]
PLAIN = ["{n}. {text}", "({n}) {text}", "* {text}", " - {text}", "Reason {n}: {text}"]
FRAMES = [
    "{}",
    "Sure! Here are the reasons:\n\n{}",
    "# Analysis\n\nThe compound is of interest.\n\n{}\n\nI hope this helps!",
    "```markdown\n{}\n```\n\nLet me know if you need more.",
    "{}\n\nIn summary, it is stable.",
    "{}\n\n---\n\n### Conclusion\nIt is stable.",
]


def laid_out(form, texts, between="\n"):
    return between.join(form.format(n=n, key=f"Key {n}", text=t) for n, t in enumerate(texts, 1))


@pytest.mark.parametrize("form", TITLED + PLAIN)
def test_formats(form):
    keywords = ["Key 1", "Key 2"] if form in TITLED else [None, None]
    for frame in FRAMES:
        for between in ("\n", "\n\n"):
            text = frame.format(laid_out(form, [A, B], between))
            assert split(text) == list(zip(keywords, [A, B], strict=True)), text


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("1. One.\n   - a\n   - b\n2. Two.", ["One.\n- a\n- b", "Two."]),
        ("1. One:\n- a\n- b\n2. Two:\n- c", ["One:\n- a\n- b", "Two:\n- c"]),
        ("**Size**\n- a\n- b\n\n**Charge**\n- c", ["- a\n- b", "- c"]),
        ("1. **Size**\n\nIt fits.\n\n2. **Charge**\n\nIt sums.\n\nBye.", ["It fits.", "It sums."]),
        ("## Good\n1. One.\n2. Two.\n## Bad\n1. Three.", ["One.", "Two.", "Three."]),
        ("Pros:\n- One.\n\nCons:\n- Two.", ["One.", "Two."]),
        ("1. One is 2.5 eV. 2. Two.", ["One is 2.5 eV.", "Two."]),
        ("- **NaCl** is ionic.\n- [100] faces grow.", ["**NaCl** is ionic.", "[100] faces grow."]),
        ("### Reason 1. **The bonds are short**", ["The bonds are short"]),
        ("### Reason 1. **Size**\nOverall, it fits.", ["Overall, it fits."]),
        ("### Reason 1. **Size**\nIt fits.\n\nIt is dense.", ["It fits.\n\nIt is dense."]),
        ("### Reason 1. **Gap**: -0.5 eV is low.", ["-0.5 eV is low."]),
        (
            "Certainly!\n\nIt is ionic.\nVery.\n\n2.5 Å is usual.",
            ["It is ionic.\nVery.", "2.5 Å is usual."],
        ),
        (
            "<b>Ionic</b> bonds.\n\n[1]: They are strong.",
            ["<b>Ionic</b> bonds.", "[1]: They are strong."],
        ),
        (
            "###\xa0Reason\xa01.\xa0**A**\nOne.\n###\xa0Reason\xa02.\xa0**B**\nTwo.",
            ["One.", "Two."],
        ),
        ("---\n***", []),
    ],
)
def test_shapes(text, claims):
    assert [claim.text for claim in split(text)] == claims


WORDS = [
    "2.78",
    "Fe(III)",
    "P2_1/c",
    "Fm-3m",
    "Mn2+",
    "bonds",
    "No. 2",
    "-1",
    "[100]",
    "1.",
    "e.g.",
]
sentences = st.lists(st.sampled_from(WORDS), max_size=8).map(
    lambda words: f"It has {' '.join(words)}x."
)


@given(
    st.sampled_from(TITLED + PLAIN),
    st.sampled_from(FRAMES),
    st.lists(sentences, min_size=2, max_size=12),
)
def test_no_reason_is_lost(form, frame, reasons):
    assert [claim.text for claim in split(frame.format(laid_out(form, reasons)))] == reasons


@given(
    st.lists(st.sampled_from([*TITLED, *PLAIN, "{text}"]), min_size=1, max_size=6),
    st.sampled_from(["\n", "\n\n"]),
)
def test_no_reason_is_lost_among_mixed_formats(forms, between):
    text = between.join(
        form.format(n=n, key="Key", text=f"Zq{n} holds.") for n, form in enumerate(forms, 1)
    )
    found = " ".join(f"{claim.keyword} {claim.text}" for claim in split(text))
    # A bare paragraph at either end is a preamble or a closing remark.
    assert all(f"Zq{n} holds" in found for n, form in enumerate(forms, 1) if form != "{text}"), text


@given(
    st.lists(st.sampled_from([*"#*-1.) \n`[]:_a\\", "Reason 1", "**", "\n\n", "1. "])).map("".join)
)
def test_any_text_splits(text):
    assert all(claim.text.strip() for claim in split(text))


def test_real_answers_keep_every_top_level_list_item():
    checked = 0
    for path in sorted(shared("lists").iterdir()):
        for line in path.read_text("utf-8").splitlines():
            text = json.loads(line)["text"]
            found = " ".join(f"{claim.keyword} {claim.text}" for claim in split(text))
            for item in re.findall(r"^(?:\d+\.|[-*•]) +(.+)", text, re.MULTILINE):
                assert set(re.findall(r"[A-Za-z]+", item)) <= set(
                    re.findall(r"[A-Za-z]+", found)
                ), text
                checked += 1
    assert checked > 300


def test_limits():
    assert len(split("- A reason.\n" * 100)) == 100
    with pytest.raises(Failed, match="too many claims"):
        split("- A reason.\n" * 101)
    with pytest.raises(Failed, match="too long"):
        split("a" * 100_001)
