"""Groups of rules, found in the full embedding space, and named from their own words."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.preprocessing import normalize

from whyscore.analysis.embedding import Vectors

_FIT_ON, _NAME_ON = 6_000, 60_000  # the most rules that find the groups, and that name them
_LEAST_MEAN_COSINE = 0.08  # between two groups that merge
# Cosine to the mean of a theme's other rules. Unrelated sentences stay well below it.
_LEAST_SIMILARITY = 0.35
# Words that name no topic: a compound, how sure the model is, and whether it can be made.
_FRAME = re.compile(
    r"compounds?|materials?|substances?|new|novel|given|inorganic|rule|exhibits?|contains?|shows?|"
    r"(un)?likel(y|ihood)|probabl[ey]|possibl[ey]|potential(ly)?|expect(ed)?|suggests?|indicates?|"
    r"(un|non-?)?synthe\w+|(un|in)?feasib\w+|success\w*|(un)?stable|forms?|formed|makes?|made|"
    r"prepared?|exists?|good|poor|candidates?|difficult|challenging|easy|easier|does|due"
)
_CONDITION = re.compile(
    r"\b(?:if|when) (.{,600}?)(?:\bthen\b|, (?:it|they|expect)\b)", re.IGNORECASE
)

Numbers = NDArray[np.int64]


def topic_words(rule: str) -> str:
    """What a rule's condition is about. Whole rules would group by phrasing and by verdict."""
    condition = _CONDITION.search(rule)
    for text in (*(condition.groups() if condition else ()), rule):
        words = re.findall(r"\w+(?:[-/.]\w+)*", text.lower())
        kept = [
            word for word in words if word not in ENGLISH_STOP_WORDS and not _FRAME.fullmatch(word)
        ]
        if len(kept) > 1:
            break
    return " ".join(kept)


def cluster(vectors: Vectors, themes: int | None, smallest: int) -> tuple[Numbers, Vectors]:
    """Each rule's theme, from 1 for the largest and 0 for none, and its similarity to it."""
    order, centre = np.random.default_rng(0).permutation(len(vectors)), vectors.mean(axis=0)

    def centred(rows: Vectors) -> Vectors:
        # Subtracting the mean removes what all rules have in common.
        return np.asarray(normalize(rows - centre))

    sample = centred(vectors[order[:_FIT_ON]])
    distances = squareform(np.clip(1 - sample @ sample.T, 0, 2), checks=False)
    # Groups merge while their rules are, on average, more alike than two rules at random.
    cut = (themes, "maxclust") if themes else (1 - _LEAST_MEAN_COSINE, "distance")
    found = fcluster(linkage(distances, "average"), *cut)
    centres = normalize(
        np.array([sample[found == group].mean(axis=0) for group in np.unique(found)])
    )
    count = len(centres)
    parts = np.array_split(vectors, len(vectors) // _FIT_ON + 1)
    groups = np.concatenate([(centred(part) @ centres.T).argmax(axis=1) for part in parts])

    similarity = np.zeros(len(vectors), np.float32)
    for group in range(count):
        members = vectors[groups == group]
        total, own = members.sum(axis=0), np.einsum("ij,ij->i", members, members)
        along = members @ total
        rest = np.sqrt(np.maximum(total @ total - 2 * along + own, 1e-6))
        similarity[groups == group] = (
            np.clip((along - own) / rest, -1, 1) if len(members) > 1 else 0
        )
    groups[similarity < _LEAST_SIMILARITY] = count
    sizes = np.bincount(groups, minlength=count + 1)[:count]
    kept = [group for group in np.argsort(-sizes, kind="stable") if sizes[group] >= smallest]
    numbers = np.zeros(count + 1, np.int64)
    numbers[kept] = range(1, len(kept) + 1)
    return numbers[groups], similarity


def name_themes(texts: Sequence[str], numbers: Numbers) -> list[str]:
    """The three words that most mark each theme off from the other rules."""
    chosen = np.random.default_rng(0).permutation(len(texts))[:_NAME_ON]
    counter = CountVectorizer(binary=True, token_pattern=r"\b[^\W\d_]{3,30}\b")
    # The extra text keeps the vocabulary from being empty.
    present = counter.fit_transform([*(texts[n] for n in chosen), "unnamed"])[:-1]
    words, overall = counter.get_feature_names_out(), np.asarray(present.sum(axis=0)).ravel()
    names = []
    for number in range(1, numbers.max() + 1):
        inside = numbers[chosen] == number
        counts = np.asarray(present[inside].sum(axis=0)).ravel()
        share, elsewhere = (
            counts / max(inside.sum(), 1),
            (overall - counts) / max((~inside).sum(), 1),
        )
        best = np.argsort(elsewhere - share, kind="stable")[:3]
        names.append(", ".join(words[n] for n in best if counts[n]) or "unnamed")
    return names
