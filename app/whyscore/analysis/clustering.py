"""Groups of rules, found in the full embedding space, and named from their own words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import normalize

from whyscore.analysis.embedding import Vectors

SMALLEST = 3  # distinct rules in a theme
_FIT_ON, _CHOOSE_ON = 20_000, 3_000
_COUNTS = (*range(2, 13), 14, 16, 18, 20, 24, 28, 32, 40)
# Cosine to the mean of a theme's other rules. Unrelated sentences stay well below it.
_LEAST_SIMILARITY = 0.45
_FILLER = "compound compounds new likely rule exhibits exhibit contains synthesized synthesizable synthesize synthesis"

Numbers = NDArray[np.int64]


def cluster(vectors: Vectors, themes: int | None) -> tuple[Numbers, Vectors]:
    """Each rule's theme, from 1 for the largest and 0 for none, and its similarity to it."""
    order, centre = np.random.default_rng(0).permutation(len(vectors)), vectors.mean(axis=0)

    def centred(rows: Vectors) -> Vectors:
        # What all rules share, "if a compound ... then it is stable", is no theme.
        return np.asarray(normalize(rows - centre))

    sample = centred(vectors[order[:_FIT_ON]])
    distinct = len(np.unique(sample[:_CHOOSE_ON], axis=0))
    count = min(themes or _best_count(sample[:_CHOOSE_ON], distinct), distinct)
    model = KMeans(count, n_init=10 if len(sample) < _CHOOSE_ON else 3, random_state=0).fit(sample)
    parts = np.array_split(vectors, len(vectors) // _FIT_ON + 1)
    groups = np.concatenate([model.predict(centred(part)) for part in parts])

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
    kept = [group for group in np.argsort(-sizes, kind="stable") if sizes[group] >= SMALLEST]
    numbers = np.zeros(count + 1, np.int64)
    numbers[kept] = range(1, len(kept) + 1)
    return numbers[groups], similarity


def _best_count(sample: Vectors, distinct: int) -> int:
    """The most themes that separate about as well as the best number does."""
    scores = {
        count: silhouette_score(
            sample, KMeans(count, n_init=4, random_state=0).fit_predict(sample), metric="cosine"
        )
        for count in _COUNTS
        if count <= distinct // SMALLEST
    }
    best = max(scores.values(), default=0)
    return max(
        (count for count, score in scores.items() if score >= best - 0.03 * abs(best)), default=1
    )


def name_themes(texts: Sequence[str], numbers: Numbers) -> list[str]:
    """The three words that most mark each theme off from the other rules."""
    chosen = np.random.default_rng(0).permutation(len(texts))[: 3 * _FIT_ON]
    stop_words = [*ENGLISH_STOP_WORDS, *_FILLER.split()]
    counter = CountVectorizer(
        binary=True, stop_words=stop_words, token_pattern=r"\b[^\W\d_]{3,30}\b"
    )
    # One word more, for rules that have no other.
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
