# ruff: noqa: E501
"""Model-written forms of an explanation, each with its right claims. None means: it must fail."""

import json

A = "Its charges balance with Ti in its usual state."
B = "Its cubic cell is common among oxides."
C = "Its precursors melt below 900 K."
ABC = [A, B, C]
PAIRS = list(zip(["Charge", "Cell", "Melt"], ABC, strict=True))


def each(form, between="\n", marks="123"):
    rows = zip(marks, PAIRS, strict=True)
    return between.join(form.format(n=n, key=key, text=text) for n, (key, text) in rows)


ASKED = each("### Reason {n}. **{key}**\n{text}")
ALIGN = "\\begin{align}\nE &= E_1 \\\\\n- E_2 \\\\\n\n+ E_3\n\\end{align}"
CODE = "```python\n# radii\n- r_a\n\n1. * t\n```"
RADII = "| Ion | Radius |\n|---|---|\n| Sr | 1.44 |\n| Ti | 0.605 |"

FORMS = {
    "letters": (each("{n}) {text}", marks="abc"), ABC),
    "Roman numerals": (
        "It can be made, as:\n" + each("({n}) {text}", marks=["i", "ii", "iii"]),
        ABC,
    ),
    "circled numbers": (each("{n}{text}", marks="①②③"), ABC),
    "keycaps": (each("{n}\ufe0f\u20e3 **{key}** – {text}", "\n\n"), ABC),
    "ticks": ("SrTiO3 is synthesizable.\n\n" + each("✅ {text}"), ABC),
    "points with titles": (each("Point {n} - {key}\n{text}", "\n\n"), ABC),
    "bold steps": (each("**Step {n}: {key}**\n{text}", "\n\n") + "\n\n**Final answer:** P", ABC),
    "ordinals on lines": (
        "First, its charges balance.\nSecond, its cell is cubic.\nFinally, it melts early.",
        ["First, its charges balance.", "Second, its cell is cubic.", "Finally, it melts early."],
    ),
    "a sentence on each line": ("\r\n".join(ABC), ABC),
    "wrapped prose": (
        "Its charges balance with Ti in\nits usual state. Its cell is\nCubic.",
        ["Its charges balance with Ti in\nits usual state. Its cell is\nCubic."],
    ),
    "a list in one line": (f"There are three reasons: (1) {A} (2) {B} (3) {C}", ABC),
    "underlined headings": (each("{key}\n------\n{text}", "\n\n"), ABC),
    "plain titles": (each("{key}\n\n{text}", "\n\n"), ABC),
    "a quoted list": (each("> {n}. {text}"), ABC),
    "substance on both sides of a list": (
        f"{A}\n\n1. {B}\n2. {C}\n\nIts tolerance factor is close to one.",
        [*ABC, "Its tolerance factor is close to one."],
    ),
    "substance before the requested format": (
        f"Sure! Strontium is a stable divalent cation. Here is why it can be made:\n\n{ASKED}",
        ["Sure! Strontium is a stable divalent cation.", *ABC],
    ),
    "substance after a ruler": (
        f"{ASKED}\n\n---\n\nIt also resists moisture.\n\nWould you like a synthesis route?",
        [*ABC, "It also resists moisture."],
    ),
    "fields, then reasons": (
        "**Compound:** SrTiO3\n**Prediction:** Synthesizable (P)\n**Confidence:** 0.92\n\n"
        "**Reasoning:**\n" + each("- {text}"),
        ABC,
    ),
    "for and against": (
        f"## Factors in favour\n- {A}\n- {B}\n\n## Factors against\n- {C}\n\n## Verdict\nLikely.",
        ABC,
    ),
    "headings under headings": (
        f"# SrTiO3\n## Chemistry\n### Charge\n{A}\n### Cell\n{B}\n## Process\n### Melt\n{C}",
        ABC,
    ),
    "an aligned equation": (
        f"{A}\n\nIts energy is low:\n{ALIGN}\n\n{C}",
        [A, f"Its energy is low:\n{ALIGN}", C],
    ),
    "an equation between items": (
        f"1. Its energy is\n\\[\nE = a\n- b\n\\]\nper atom.\n2. {B}\n3. {C}",
        ["Its energy is\n\\[\nE = a\n- b\n\\]\nper atom.", B, C],
    ),
    "code in a reason": (
        f"- {A}\n- A script gives t = 1.0:\n\n{CODE}\n\n- {C}",
        [A, f"A script gives t = 1.0:\n\n{CODE}", C],
    ),
    "a table of figures": (
        f"Its ions fit the sites:\n\n{RADII}\n\n{C}",
        [f"Its ions fit the sites:\n\n{RADII}", C],
    ),
    "a wide table": (
        "Here is my assessment.\n\n# | Factor | Explanation | Impact\n--|:--|:--|--\n"
        + each("{n} | **{key}** | {text} | High")
        + "\n\nOverall, it should form.",
        ABC,
    ),
    "an HTML list": (
        "<p>Here are the reasons:</p>\n<ol>\n"
        + each("  <li><strong>{key}:</strong> {text}</li>")
        + "\n</ol>",
        ABC,
    ),
    "an HTML table": (
        "<table><thead><tr><th>Factor</th><th>Why</th></tr></thead><tbody>"
        + each("<tr><td>{key}</td><td>{text}</td></tr>", "")
        + "</tbody></table>",
        ABC,
    ),
    "HTML headings": (each("<h3>{key}</h3><p>{text}</p>", ""), ABC),
    "tags": (
        "<prediction>P</prediction>\n<reasons>\n"
        + each('<reason id="{n}">{text}</reason>')
        + "\n</reasons>",
        ABC,
    ),
    "tags in tags": (
        each("<reason><keyword>{key}</keyword><description>{text}</description></reason>"),
        ABC,
    ),
    "the requested format in a tag": (f"<explanation>\n{ASKED}\n</explanation>", ABC),
    "fenced JSON objects": (
        "Certainly! Here is the JSON:\n```json\n"
        + json.dumps([{"keyword": k, "detail": t, "confidence": 0.9} for k, t in PAIRS], indent=2)
        + "\n```\nLet me know if you need more.",
        ABC,
    ),
    "JSON by keyword": (json.dumps({"formula": "SrTiO3", "reasons": dict(PAIRS)}), ABC),
    "JSON by number": (json.dumps({f"reason_{n}": t for n, t in enumerate(ABC, 1)}), ABC),
    "JSON around the requested format": (json.dumps({"label": 1, "explanation": ASKED}), ABC),
    "a JSON string": (json.dumps(ASKED), ABC),
    "JSON lines": ("\n".join(json.dumps({"factor": k, "reason": t}) for k, t in PAIRS), ABC),
    "JSON for and against": (
        json.dumps({"supporting": [A, B], "opposing": [C], "summary": "On balance it forms."}),
        ABC,
    ),
    "a chat message": (json.dumps({"role": "assistant", "content": each("{n}. {text}")}), ABC),
    "Python pairs": (repr(PAIRS), ABC),
    "a Python dict": (repr({"synthesizable": True, "why": tuple(ABC), "notes": None}), ABC),
    "lines of the requested format": (repr(ASKED.splitlines()), ABC),
    "a NumPy array": (f"['{A}'\n '{B}'\n '{C}']", ABC),
    "YAML": ("prediction: P\nreasons:\n" + each("  - {text}"), ABC),
    "YAML objects": ("reasons:\n" + each("  - keyword: {key}\n    text: {text}"), ABC),
    "a LaTeX list": ("\\begin{itemize}\n" + each("\\item {text}") + "\n\\end{itemize}", ABC),
    "thinking with no opening mark": (f"Hmm.\n1. A nitride?\n</think>\n{ASKED}", ABC),
    "Chinese numbers": (
        "1、电荷平衡。\n2、立方结构常见。",
        ["电荷平衡。", "立方结构常见。"],
    ),
    "references": (
        each("{n}. {text}") + "\n\nReferences:\n[1] Smith, Nature 1999.\n[2] Li, Science 2004.",
        ABC,
    ),
    "a verdict after prose": (f"{A}\n\n{B}\n\nTherefore, SrTiO3 is likely synthesizable.", [A, B]),
    "a verdict with its reason": (
        "It is not synthesizable because of Pm.",
        ["It is not synthesizable because of Pm."],
    ),
    "JSON that is cut off": (json.dumps({"reasons": ABC})[:-20], None),
    "JSON with bare quotes": ('{"reasons": ["It has a "rock salt" cell.", "It is ionic."]}', None),
    "tags that are cut off": (f"<reasons><reason>{A}</reason><reason>Its cubic", None),
    "thinking that never ends": (f"<think>\n1. {A}\n2. {B}", None),
    "only a verdict": ("Prediction: P", None),
    "a refusal": ("I'm sorry, but I can't help with that.", None),
    "a reasoning model's Markdown": (
        "Okay, let's break this down.\n\n---\n\n"
        + each("### {n}. **{key}**  \n{text}", "\n\n---\n\n")
        + "\n\n---\n\n### ✅ Final Answer\n\n$$\\boxed{P}$$",
        ABC,
    ),
    "a boxed verdict": (each("{n}. {text}") + "\n\n\\boxed{P}", ABC),
    "an assistant's opening": (
        "The compound SrTiO₃ (strontium titanate) is considered synthesizable due to the following "
        "key factors:\n\n"
        + each("*   **{key}:** {text}")
        + "\n\n**In short,** it is easy to make.",
        ABC,
    ),
    "a summary table": (
        each("### {n}. {key}\n{text}", "\n\n")
        + "\n\n### Summary Table\n| Factor | Verdict |\n|---|---|\n| Charge | Good |\n| Cell | Good |",
        ABC,
    ),
    "bold numbers": (each("**{n}.** {text}"), ABC),
    "italic keywords": (each("{n}. *{key}*: {text}"), [f"*{k}*: {t}" for k, t in PAIRS]),
    "items all numbered 1": (each("1. {text}", "\n\n"), ABC),
    "a list from 0": (each("{n}. {text}", marks="012"), ABC),
    "bullets with no space": (each("-{text}"), ABC),
    "bullets in one line": (each("• {text}", " "), ABC),
    "decimal numbers": (each("1.{n} {text}"), ABC),
    "bracketed numbers": (each("[{n}] {text}"), ABC),
    "Roman headings": (each("{n}. {key}\n   {text}", marks=["I", "II", "III"]), ABC),
    "letters under numbers": (
        f"1. Its ions fit:\n   a) Sr is large\n   b) Ti is small\n2. {B}",
        ["Its ions fit:\na) Sr is large\nb) Ti is small", B],
    ),
    "steps within a reason": (
        f"1. {A}\n2. The route is short:\nStep 1: mix\nStep 2: fire\n3. {C}",
        [A, "The route is short:\nStep 1: mix\nStep 2: fire", C],
    ),
    "initials": (
        "A. West made it in 1950 from oxides.\n\nV. Goldschmidt's rule holds for it.",
        ["A. West made it in 1950 from oxides.", "V. Goldschmidt's rule holds for it."],
    ),
    "reasons in one line": (each("Reason {n}: {text}", " "), ABC),
    "a lone step": (f"Step 1: {A}", [A]),
    "two lists of details": (
        "Its charges balance:\n- Sr is +2.\n- Ti is +4.\n\nIts ions fit:\n- Sr is large.\n- Ti is small.",
        [
            *("Its charges balance:", "Sr is +2.", "Ti is +4."),
            *("Its ions fit:", "Sr is large.", "Ti is small."),
        ],
    ),
    "a caveat": (
        each("- {text}") + "\n\nHowever, oxygen vacancies form above 1200 K.",
        [*ABC, "However, oxygen vacancies form above 1200 K."],
    ),
    "a verdict on the first line": (f"P\n{A}", [A]),
    "a labelled explanation": (f"Prediction: U\nExplanation: {A}", [f"Explanation: {A}"]),
    "a price in dollars": (
        f"1. It costs $$ to make.\n2. {B}\n3. Ir costs $$ too.",
        ["It costs $$ to make.", B, "Ir costs $$ too."],
    ),
    "a reaction on its own line": (
        f"It forms by the reaction\n\nSrCO3 + TiO2 → SrTiO3 + CO2\n\nwhich releases a gas.\n\n{B}",
        ["It forms by the reaction\nSrCO3 + TiO2 → SrTiO3 + CO2\nwhich releases a gas.", B],
    ),
    "a complex in brackets": ("[Fe(CN)6]4- is a stable anion.", ["[Fe(CN)6]4- is a stable anion."]),
    "planes in braces": (
        "{111} planes are dense, and <110> rows too.",
        ["{111} planes are dense, and <110> rows too."],
    ),
    "a table with no divider": (each("| {key} | {text} |"), ABC),
    "a table with two reasons in a row": (
        f"| For | Against |\n|---|---|\n| {A} | {B} |\n| {C} | |",
        ABC,
    ),
    "JSON steps": (
        json.dumps(
            {
                "steps": [{"step": n, "explanation": t} for n, t in enumerate(ABC, 1)],
                "final_answer": "P",
            }
        ),
        ABC,
    ),
    "JSON objects by keyword": (
        json.dumps({k: {"supports": True, "explanation": t} for k, t in PAIRS}),
        ABC,
    ),
    "JSON with a comment": ('{"reasons": [ // three\n' + json.dumps(ABC)[1:] + "}", None),
    "JSON with short reasons": (
        json.dumps(["charge balance", "common cell"]),
        ["charge balance", "common cell"],
    ),
    "content blocks": (json.dumps([{"type": "text", "text": each("{n}. {text}")}]), ABC),
    "an object's repr": (f"Explanation(reasons={ABC!r}, label='P')", None),
    "bytes": (repr(ASKED.encode()), None),
    "a list after a label": ("Reasons: " + each("{n}. {text}"), ABC),
    "code inside a Markdown fence": (
        f"```markdown\n1. It fits:\n```\nt = 1\n```\n2. {B}\n```",
        ["It fits:\nt = 1", B],
    ),
    "an equation after a reason's first line": (
        f"Reason 1: Its energy is low:\n$$E = -1$$\nReason 2: {B}",
        ["Its energy is low:\n$$E = -1$$", B],
    ),
    "a short sentence with a sign": (f"{A}\n\nIt is at t = 1.", [A, "It is at t = 1."]),
    "an empty list": ("[]", None),
}
