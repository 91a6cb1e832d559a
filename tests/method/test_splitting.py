import json
import re
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explanation_forms import ASKED, FORMS
from fake_openai.replies import reason_for
from shared_data import shared
from whyscore.method.calls import Failed
from whyscore.method.splitting import split_explanation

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


CASES = json.loads(Path(__file__).with_name("explanations.json").read_text("utf-8"))


def screened(text, is_reason=lambda text: reason_for("", f"Passage: {text}") > 0.5):
    result = split_explanation(text)
    return result.screened([each for each in result.passages if not is_reason(each.text)])


def split(text):
    return screened(text).claims


def words_of(text):
    return Counter(re.findall(r"[^\W\d_]+", text))


def kept_words(text):
    """The words of every keyword, claim and part that was left out."""
    result = screened(text)
    parts = [f"{claim.keyword or ''} {claim.text}" for claim in result.claims]
    return words_of(" ".join(parts + [part.text for part in result.left_out]))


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
        ("### Reason 1. **Size**\nIt fits.\n\nIt is dense.", ["It fits.", "It is dense."]),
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


@pytest.mark.parametrize(
    ("text", "claims"),
    [pytest.param(case["explanation"], case["claims"], id=case["case"]) for case in CASES]
    + [pytest.param(*form, id=name) for name, form in FORMS.items() if form[1]],
)
def test_forms_give_their_claims(text, claims):
    def is_reason(passage):
        return any(words_of(claim) <= words_of(passage) for claim in claims)

    found = screened(text, is_reason).claims
    assert [claim.text.split() for claim in found] == [claim.split() for claim in claims]


@pytest.mark.parametrize("form", TITLED + PLAIN)
def test_list_items_and_headed_reasons_are_not_screened(form):
    assert not split_explanation(laid_out(form, [A, B])).passages


def test_a_list_between_two_bold_lines():
    text = f"**Why it forms**\n- {A}\n- {B}\n\n**Verdict: it can be made.**"
    assert [claim.text for claim in screened(text, lambda _: False).claims] == [A, B]


@pytest.mark.parametrize("name", [name for name, form in FORMS.items() if not form[1]])
def test_forms_with_no_clear_reason_give_no_claim(name):
    text = FORMS[name][0]
    if name in ("only a verdict", "a refusal"):
        assert screened(text, lambda _: False).parts == [("remark", text)]
    elif name == "an empty list":
        assert split(text) == []
    else:
        with pytest.raises(Failed, match=r"unclear structure|unfinished thinking"):
            split(text)


def test_what_is_left_out_is_listed_in_order():
    text = f"<think>Hm.</think># SrTiO3\n\nHere is why:\n\n{ASKED}\n\nHope this helps!<|im_end|>"
    result = screened(text)
    assert result.left_out == [
        ("thinking", "<think>Hm.</think>"),
        ("heading", "SrTiO3"),
        ("remark", "Here is why:"),
        ("remark", "Hope this helps!"),
        ("thinking", "<|im_end|>"),
    ]
    assert result.left_out_share == 6 / (6 + 22)
    assert split_explanation(ASKED).left_out_share == 0


@pytest.mark.parametrize(
    "name",
    ["an HTML table", "tags in tags", "fenced JSON objects", "JSON by keyword", "YAML objects"],
)
def test_a_field_gives_the_keyword(name):
    assert [claim.keyword for claim in split(FORMS[name][0])] == ["Charge", "Cell", "Melt"]


@given(
    st.lists(st.sampled_from([*TITLED, *PLAIN, "{text}"]), min_size=1, max_size=6),
    st.sampled_from(["\n", "\n\n"]),
)
def test_no_reason_is_lost_among_mixed_formats(forms, between):
    text = between.join(
        form.format(n=n, key="Key", text=f"Zq{n} holds.") for n, form in enumerate(forms, 1)
    )
    found = " ".join(f"{claim.keyword} {claim.text}" for claim in split(text))
    assert all(f"Zq{n} holds" in found for n in range(1, len(forms) + 1)), text


# Each @ becomes a word of its own.
PIECES = [
    *(form.format(n=2, key="@", text="It has @ @.") for form in TITLED + PLAIN),
    *("It has @.", "@", "@:", "It gives @:", "- @", "  - @", "1. @", "1. **@**", "**@**", "> @"),
    *("# @", "## @", "#### @", "---", "***", "@\n===", "a) @\nb) @", "Step 1: @\nStep 2: @"),
    *("$$\n@\n- @\n$$", "$$", "\\[ @", "\\]", "```", "```c", "```c\n# @\n```", "where @ is."),
    *("Sure! Here is @:", "Overall, @.", "In summary:", "## Conclusion", "**Note:** @", "Pros:"),
    *("| @ | @ |\n|-|-|\n| @ | It has @ @. |", "| @ | @ |\n|-|-|\n| 1 | @ |", "Prediction: P"),
    *("<think>@</think>", "<ul><li>@</li></ul>", '<reason id="@">It has @.</reason>'),
]
SCALARS = ["@", "It has @ @.", "1. It has @.\n", "Overall, @.", "", 1, None]
NAMES = ["@", "reasons", "reason", "keyword", "text", "label", "summary", "role", ""]


def some_value(random, depth):
    if not depth or random.random() < 0.3:
        return random.choice(SCALARS)
    values = [some_value(random, depth - 1) for _ in range(random.randrange(4))]
    return values if random.random() < 0.4 else {random.choice(NAMES): v for v in values}


def some_explanation(random):
    parts = [
        random.choice(PIECES) if random.random() < 0.9 else json.dumps(some_value(random, 3))
        for _ in range(random.randint(1, 8))
    ]
    text, numbers = "".join(part + random.choice(["\n", "\n\n", " "]) for part in parts), count()
    return re.sub("@", lambda _: f"Zq{next(numbers)}x", text)


def test_every_word_is_in_one_claim_or_is_listed_as_left_out():
    random, failed = Random(0), 0
    for _ in range(1000):
        text = some_explanation(random)
        try:
            result = split_explanation(text)
        except Failed:
            failed += 1
            continue
        assert set(re.findall(r"Zq\d+x", repr(result))) == set(re.findall(r"Zq\d+x", text)), text
        in_claims = re.findall(r"Zq\d+x", " ".join(claim.text for claim in result.claims))
        assert len(in_claims) == len(set(in_claims)), text
    assert failed < 100


@given(
    st.lists(st.sampled_from([*"#*-1.) \n`[]:_a\\|$>", "Reason 1", "**", "\n\n", "1. "])).map(
        "".join
    )
)
def test_any_text_splits(text):
    with suppress(Failed):
        assert all(claim.text.strip() for claim in split(text))


def test_real_answers_lose_no_word():
    texts = [
        json.loads(line)["text"]
        for path in sorted(shared("lists").iterdir())
        for line in path.read_text("utf-8").splitlines()
    ]
    assert len(texts) > 150
    for text in texts:
        assert not words_of(text) - kept_words(text), text
        claimed = words_of(" ".join(f"{claim.keyword} {claim.text}" for claim in split(text)))
        for item in re.findall(r"^(?:\d+\.|[-*•]) +(.+)", text, re.MULTILINE):
            assert words_of(item).keys() <= claimed.keys(), text


def test_the_posts_examples_keep_their_text():
    for example in json.loads(shared("method/two_explanation_examples.json").read_text("utf-8")):
        text = example["Explanation"]
        assert split_explanation(text).parts == re.findall(r"\*\*(.+)\*\*\n(.+)", text)


def test_limits():
    assert len(split("- A reason.\n" * 100)) == 100
    with pytest.raises(Failed, match="too many claims"):
        split("- A reason.\n" * 101)
    with pytest.raises(Failed, match="too long"):
        split("a" * 100_001)


def test_tags_inside_a_sentence_are_part_of_it():
    text = "If it is <phase>cubic</phase>, then it holds <img src=a><script>b</script> too."
    assert [claim.text for claim in split_explanation(text).claims] == [text]


@pytest.mark.parametrize(
    "form", ["(a) {} (b) {}", "- [x] {}\n- [ ] {}", "reasons:\n  - {}\n  - {}\nprediction: P"]
)
def test_letters_in_a_line_check_boxes_and_yaml(form):
    claims = ["Its charges balance.", "Its cell is cubic."]
    assert [claim.text for claim in split(form.format(*claims))] == claims
