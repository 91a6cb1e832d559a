"""What a rule is about, in words: for grouping rules, and for naming a group."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from whyscore.method.formulas import SYMBOLS
from whyscore.method.terms import Terms
from whyscore.studies.themes.clustering import Numbers
from whyscore.studies.themes.embedding import Vectors
from whyscore.studies.themes.keywords import same_keyword

# "Five elements" and "many elements" are about a number, and "elements" alone is not.
_AMOUNTS = "one two three four five six eight nine ten many few more less several only"
_SMALL_WORDS = ENGLISH_STOP_WORDS - {*_AMOUNTS.split(), "fire", "bill", "thick", "thin"}
# The frame that every rule has: its subject, how sure the model is, and the outcome.
_FRAME = (
    r"new|novel|given|rule|exhibits?|contains?|shows?|(un)?likel(y|ihood)|probabl[ey]|possibl[ey]|"
    r"potential(ly)?|expect(ed)?|suggests?|indicates?|does|due"
)
_SYNTHESIS = (
    r"compounds?|materials?|substances?|inorganic|(un|non-?)?synthe\w+|(un|in)?feasib\w+|"
    r"success\w*|(un)?stable|forms?|formed|makes?|made|prepared?|exists?|good|poor|candidates?|"
    r"difficult|challenging|easy|easier|combined|composed|like"
)
_CONDITION = re.compile(
    r"\b(?:if|when) (.{,600}?)(?:\bthen\b|, (?:it|they|expect)\b)", re.IGNORECASE
)
_ELEMENTS = (  # but for lead, which is more often a verb
    r"(?!medium|equilibrium)\w{2,}(?:ium|num)|(?:hydr|nitr|ox)[oy]gen|(?:bor|carb|silic|ir)on|zinc|"
    r"(?:fluor|chlor|brom|iod)ine|phosphorus|sul(?:f|ph)ur|manganese|cobalt|nickel|copper|arsenic|"
    r"silver|tin|antimony|tantalum|tungsten|gold|mercury|bismuth"
)
# A formula, or an element.
_NAME = re.compile(rf"\b(?:(?:(?:{'|'.join(SYMBOLS)})[\d₀-₉²³]*)+|(?i:{_ELEMENTS}))\b")
_WORD = re.compile(r"\w+(?:[-/.]\w+)*")
_JOINING = {"of", "and", "or", "in", "to"}  # the small words that a name may hold
_NAME_ON, _OFFERS, _MOST_WORDS, _MOST_LETTERS = 20_000, 30, 3, 60


class Topics:
    """Reads rules without the words that every rule of the recipe's task has."""

    def __init__(self, terms: Terms, *, has_codebook: bool) -> None:
        # Or rules would group by the compound that they name. A codebook may ask for just that.
        self._hides_names = terms.is_default and not has_codebook
        own = _WORD.findall(
            f"{terms.noun} {terms.nouns} {terms.name('P')} {terms.name('U')}".lower()
        )
        subject = _SYNTHESIS if terms.is_default else "|".join(map(re.escape, own))
        self._frame = re.compile(f"{_FRAME}|{subject}")

    def words(self, rule: str) -> str:
        """Give what its condition is about. Whole rules would group by phrasing and by verdict."""
        return " ".join(filter(self._tells, _WORD.findall(self._condition(rule))))

    def phrases(self, rules: Sequence[str], numbers: Numbers) -> dict[int, Counter[str]]:
        """Give the commonest phrases of each theme's conditions. `numbers` gives the themes."""
        found: dict[int, Counter[str]] = defaultdict(Counter)
        chosen = np.sort(np.random.default_rng(0).permutation(len(rules))[:_NAME_ON])
        for rule, number in dict.fromkeys((rules[n], int(numbers[n])) for n in chosen):
            found[number].update(self._phrases(rule))
        return {n: Counter(dict(each.most_common(_OFFERS))) for n, each in found.items() if n}

    def _tells(self, word: str) -> bool:
        return word not in _SMALL_WORDS and not self._frame.fullmatch(word)

    def _condition(self, rule: str) -> str:
        plain = (_NAME.sub(",", rule) if self._hides_names else rule).lower()
        for text in (*_CONDITION.findall(plain)[:1], plain):
            if any(map(self._tells, _WORD.findall(text))):
                return text
        return plain if plain == rule.lower() else "particular elements"

    def _phrases(self, rule: str) -> list[str]:
        """Run of words as the rule has them, each to the end of its noun phrase."""
        found = []
        for clause in re.split(r"[,;:()]|\. ", self._condition(rule)[:600]):
            words = _WORD.findall(clause)
            tells = [self._tells(word) and not word.isdecimal() for word in words] + [False]
            for start in (n for n in range(len(words)) if tells[n]):
                for end in range(start, min(start + _MOST_WORDS, len(words))):
                    if not tells[end] and words[end] not in _JOINING:
                        break
                    if tells[end] and not tells[end + 1] and words[end] not in _AMOUNTS.split():
                        found.append(" ".join(words[start : end + 1]))
        return list(dict.fromkeys(found))


def name_themes(
    numbers: Numbers,
    keywords: Sequence[str | None],
    phrases: dict[int, Counter[str]],
    centres: Vectors,
    embed: Callable[[list[str]], Vectors],
) -> list[str]:
    """Give each theme its own name. `numbers` and `keywords` have an entry for each claim."""
    keys = {word: same_keyword(word) for word, _ in Counter(keywords).most_common() if word}
    spelling = {key: word for word, key in reversed(keys.items())}
    used: dict[int, Counter[str]] = defaultdict(Counter)
    for number, word in zip(numbers.tolist(), keywords, strict=True):
        used[number].update([keys[word]] if word else [])
    overall, sizes = Counter(keys[word] for word in keywords if word), np.bincount(numbers)
    uses = sum(phrases.values(), Counter[str]())
    texts = sorted(uses)
    vectors = dict(zip(texts, embed(texts), strict=True))

    names: dict[str, str] = {}
    for number, centre in enumerate(centres, 1):
        # A keyword names a theme if it is common there, and used there more than elsewhere.
        offers = [
            spelling[key]
            for key, n in used[number].most_common()
            if n >= max(2, sizes[number] / 5) and n > overall[key] / 2
        ]
        # Else the phrase that is nearest in meaning to it. One that other themes have, such as
        # "elements", is too general. A commoner phrase wins a close call.
        own = phrases.get(number, Counter())
        worth = {
            text: vectors[text] @ centre + 0.1 * n / max(own.values()) - 0.3 * (1 - n / uses[text])
            for text, n in own.items()
        }
        offers += sorted(worth, key=lambda text: -worth[text])
        fits = (text for text in offers if len(text) <= _MOST_LETTERS)
        name = next((text for text in fits if same_keyword(text) not in names), f"Theme {number}")
        names[same_keyword(name)] = name[0].upper() + name[1:]
    return list(names.values())
