"""A reply is read as one statement, or not at all. The replies are model-written."""

import json
from functools import partial
from pathlib import Path

import pytest

from whyscore.method.calls import Failed, Reply
from whyscore.method.clauses import clauses_of
from whyscore.method.replies.beliefs import read_verdict
from whyscore.method.replies.statements import read_negation, read_outcome, read_rule, statement_end
from whyscore.method.replies.text import read_explanation

CLAIM = "The charges of its ions balance, which favours a stable lattice."
RULE = "If a compound has balanced charges, then it is stable."
NOT = "If a compound has balanced charges, then it is not stable."
OTHER = "If a compound has unbalanced charges, then it is stable."
CASES = json.loads(Path(__file__).with_name("replies.json").read_text("utf-8"))


def outcome(read, reply):
    try:
        return read(reply if isinstance(reply, Reply) else Reply(reply))
    except Failed:
        return None


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["case"])
def test_reported_replies(case):
    reply = Reply(case["reply"], case["finish_reason"])
    assert outcome(partial(read_negation, rule=case["rule"]), reply) == case["negation"]


# `@` stands for the statement: the rule for one step, and its negation for the other.
WRAPPED = [
    "@",
    "Certainly! @",
    "Sure thing, here you go: @",
    "> @",
    "```text\n@\n```",
    '{"answer": "@"}',
    "<answer>@</answer>",
    "**@**",
    "*“@”*",
    "### Result\n\n@\n\n---\n\nLet me know if you would like another version!",
    "1. @",
    "@ This follows from electrostatics.",
    "@\n\n**Note:** if the charges were unbalanced, then it would differ.",
    "@\nExplanation: balanced charges lower the lattice energy.",
    "Great question. I thought about it for a while.\n\n@",
    'One way to put it would be "@"',
    "Voici la phrase : @",
    "✅ @",
    "<seed:think>If A, then B.</seed:think>@",
    "◁think▷If it has charges, then maybe.◁/think▷\n@",
    "If the charges balance, then it may be so, I guess.\n</think>\n\n@",
    "<|channel|>analysis<|message|>Flip it.<|end|><|start|>assistant<|channel|>final<|message|>@",
    "<|begin_of_thought|>Hm.<|end_of_thought|><|begin_of_solution|>@<|end_of_solution|>",
    "<thinking>\nIf a compound has balanced charges, then what?\n</thinking>\n@",
    "@\r\n\r\nHope this helps.\r\n",
    "Answer – @",
    "@\n\n@",
    "@ 😊",
    "A false version: '@'",
    "[@]",
    "$@$",
    "\ufeff@",
    "Happy to help — @",
]


@pytest.mark.parametrize("form", WRAPPED)
def test_a_wrapped_statement(form):
    assert read_rule(Reply(form.replace("@", RULE)), CLAIM, "if-then") == RULE
    assert read_negation(Reply(form.replace("@", NOT)), RULE) == NOT


UNUSABLE = [
    "Of course! I'd be happy to help with that.",
    "Could you give me the text about balanced charges?",
    "That is an interesting point about a compound with balanced charges and whether I agree.",
    "If you share the compound, then I can help.",
    "If a compound has balanced charges, then",
    "If a compound has balanced charges",
    "If a compound has:\n- balanced charges\n- a cubic cell",
    "If [condition], then [outcome].",
    '{"if": "a compound has balanced charges", "then": "it is stable"}',
    "[THINK]@",
    "Unfortunately, no rule can be derived if the compound is unknown.",
    "If needed, more detail on the charges can be provided.",
    "We need to produce one: if charges are balanced, then unstable. That works.",
    "Note that a compound with balanced charges is stable in reality.",
    "| New | @ |",
    "@\n\nWait, that is not right. If a compound has no charges, then it is stable.",
    "Okay, let me think.\nMaybe: @\nOr perhaps: If a compound has balanced charges, then it melts.",
    Reply("@", "content_filter"),
    Reply("@", None),
    Reply("@", "insufficient_system_resource"),
    Reply("@", "length"),
    Reply("The user wants a sentence.\n\nFirst try: @\n\nBut that", "length"),
]


@pytest.mark.parametrize("form", UNUSABLE)
def test_no_statement(form):
    reply = form if isinstance(form, Reply) else Reply(form)
    for text, read in (
        (RULE, partial(read_rule, claim=CLAIM, form="if-then")),
        (NOT, partial(read_negation, rule=RULE)),
    ):
        assert outcome(read, Reply(reply.text.replace("@", text), reply.finish_reason)) is None


@pytest.mark.parametrize(
    ("reply", "negation"),
    [
        (f"True: {RULE}\nFalse: {NOT}", NOT),
        (f"Original sentence:\n{RULE}\n\nRewritten (false):\n{NOT}", NOT),
        (f"{RULE}\n\nbecomes\n\n{NOT}", NOT),
        (f"{NOT[:-1]} (false).", NOT),
        (f"{NOT} [FALSE]", NOT),
        (f"{NOT[:-1]} — this is false.", NOT),
        (f"(False) {NOT}", NOT),
        (f"This statement is false: {NOT}", NOT),
        ("If a compound has balanced charges,\nthen it is **not** stable.", NOT),
        (f"Option 1: {NOT}\nOption 2: {OTHER}", NOT),
        (f'To make "{RULE}" false, write:\n\n"{NOT}"', NOT),
        (f"It is false that: {RULE}", f"It is false that: {RULE}"),
        ("Compounds with balanced charges are never stable.",) * 2,
        (RULE, RULE),
        (f"{RULE}\n\nThis is false because balanced charges do not make a compound stable.", RULE),
        (Reply(f"{NOT}\n\nThis works because", "length"), NOT),
        (f"Original: {RULE}", None),
        (f"{NOT[:-1]}, which is false.", None),
        ("If a compound has balanced charges, then it is ~~stable~~ unstable.", None),
        (f"{RULE} → {NOT}", None),
        ("The sky is green.", None),
        ("It is not possible to do that when the compound has balanced charges.", None),
        ("Balanced charges make it stable.\n\nSo:\n\nBalanced charges make it unstable.", None),
        ("If pigs fly, then the moon is cheese.", None),
        ('Change "stable" to "unstable".', None),
        ("The sentence about balanced charges is already false.", None),
    ],
)
def test_negations(reply, negation):
    assert outcome(partial(read_negation, rule=RULE), reply) == negation


@pytest.mark.parametrize(
    ("form", "reply", "rule"),
    [
        ("if-then", f'The "if-then" rule is: {RULE}', RULE),
        ("if-then", f"The rule is that i{RULE[1:]}", RULE),
        ("if-then", f"Sure, i{RULE[1:]}", RULE),
        ("if-then", f'In the form "If X, then Y":\n\n{RULE}', RULE),
        ("if-then", f"Explanation: {CLAIM}\nRule: {RULE}", RULE),
        ("if-then", f"{RULE} Conversely, if it has none, then it is not.", RULE),
        ("if-then", "**If** a compound has balanced charges,\n\n**then** it is stable.", RULE),
        ("if-then", "For oxides, if the ratio is 1:2, then it is stable.", ...),
        ("if-then", "If the cell is small (e.g. NaCl, approx. 5.6 Å), it is stable.", ...),
        ("if-then", "A compound is likely to be stable if its charges balance.", ...),
        ("if-then", "If Cu(I) obeys the octet rule, then we can expect it to form.", ...),
        ("if-then", CLAIM, None),
        ("sentence", "Pauling's second rule is: bond strengths sum to the anion's charge.", ...),
        ("sentence", "The underlying principle of this explanation is that charges balance.", ...),
        ("sentence", "Sure!\n\n**Principle:** Charge favours it.", "Charge favours it."),
        ("sentence", "What a fine day it is.", None),
        ("question", "True or False: balanced charges favour a stable lattice.", ...),
        ("question", "Question: Is an oxide stable?\nAnswer: True", "Is an oxide stable?"),
        ("question", "Would you like a question?", None),
    ],
)  # fmt: skip
def test_rules(form, reply, rule):
    read = partial(read_rule, claim=CLAIM, form=form)
    assert outcome(read, reply) == (reply if rule is ... else rule)


@pytest.mark.parametrize(
    ("rule", "reply", "negation"),
    [
        (RULE, "Opposite: It is not stable.", NOT),
        (RULE, "It decomposes.", RULE.replace("is stable", "decomposes")),
        (RULE, "Sure, I can help.", None),
        (RULE, OTHER, None),
        ("If so, NaCl forms.", "NaCl never forms.", "If so, NaCl never forms."),
        ("It is stable if it is cubic.", "It is unstable.", "It is unstable if it is cubic."),
    ],
)
def test_an_outcome_is_joined_to_the_rules_own_condition(rule, reply, negation):
    assert outcome(partial(read_outcome, rule=clauses_of(rule)), reply) == negation


@pytest.mark.parametrize(
    ("rest", "condition"),
    [
        ("a lattice forms, enabling its growth.", "If it is ionic"),
        ("the salt forms, such as NaCl, which is cubic.", "If it is ionic"),
        ("an oxide forms, leading to a film, thereby sealing it.", "If it is ionic"),
        # Here the condition may run on past its first comma.
        ("a salt, making it is hard.", None),
        ("and highly charged, forming a lattice becomes hard.", None),
        ("a salt, or an oxide, growth is easy.", None),
    ],
)
def test_a_phrase_after_the_outcome_does_not_hide_where_the_condition_ends(rest, condition):
    rule = f"If it is ionic, {rest}"
    assert getattr(clauses_of(rule), "condition", None) == condition
    assert outcome(partial(read_rule, claim=CLAIM, form="if-then"), rule) == (condition and rule)


def test_a_failure_keeps_the_reply():
    with pytest.raises(Failed) as failure:
        read_negation(Reply("The sky is green."), RULE)
    assert (failure.value.reason, "The sky is green." in failure.value.detail) == (
        "no single statement",
        True,
    )


@pytest.mark.parametrize(
    "lead_in", ["", "Sure!\n\n", "### Rule\n\n", "Here is one:\n\n", f"Original: {RULE}\n\n"]
)
def test_a_model_may_stop_only_once_the_statement_is_written(lead_in):
    prompt, text = f"Rewrite: {RULE}", f"{lead_in}{NOT}\n\nThis"
    assert statement_end(lead_in, prompt) is None
    assert read_negation(Reply(text[: statement_end(text, prompt)]), RULE) == NOT
    assert statement_end(text, prompt) == len(lead_in + NOT)


@pytest.mark.parametrize("read", [partial(read_negation, rule=RULE), read_explanation])
@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply("If A, then", finish_reason="length"), "cut off"),
        (Reply("It is", finish_reason="abort"), "cut off"),
        (Reply("[THINK]It is"), "cut off"),
        (Reply(" \n"), "empty text"),
        (Reply("I'm sorry, but I can't help with that."), "refusal"),
    ],
)
def test_unusable_text(read, reply, reason):
    with pytest.raises(Failed, match=reason):
        read(reply)


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("**False**, since", False),
        ("[THINK]False?[/THINK]True", True),
        ("True or false? Let me see", None),
        ("True statements need", None),
    ],
)
def test_a_sampled_verdict_stands_by_itself(reply, verdict):
    assert outcome(partial(read_verdict, labels=("True", "False")), reply) is verdict


@pytest.mark.parametrize(
    "rule",
    [
        "A solid solution of two salts (such as NaCl and KCl) is likely to form if they are alike.",
        "If a structure assigns an incorrect oxidation state to iron, then it is unstable.",
        "If a compound has a Group I cation and a halide, then it is likely to form.",
        "If a phase is a true ground state, then it can be made.",
        "A phase can be made if it is a true ground state.",
        "If you heat a carbonate, then it decomposes (an answer to the question of its purity).",
        "The result of mixing two melts — Na and K — is a liquid if both are pure.",
        "If the reaction A + B → AB releases heat, then AB forms.",
        "If I replaces Cl, then I occupies its site.",
        "When a version of the lattice has the wrong symmetry, it is a false minimum.",
    ],
)
@pytest.mark.parametrize("form", ["if-then", "sentence"])
def test_one_whole_rule_is_that_rule_and_may_be_negated(rule, form):
    assert read_rule(Reply(rule), CLAIM, form) == rule
    negation = rule.replace(" is ", " is not ")
    assert read_negation(Reply(negation), rule) == negation


@pytest.mark.parametrize(
    "rule",
    [
        "A solid solution (such as brass) has charges that balance.",
        "The result — a stable lattice — follows from charges that balance.",
        "The octet rule holds in one large class: salts whose charges balance.",
    ],
)
def test_a_sentence_is_never_cut(rule):
    assert read_rule(Reply(rule), CLAIM, "sentence") == rule
