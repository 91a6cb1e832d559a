"""Groups of rules, found in the full embedding space, or given by a codebook's examples."""

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.preprocessing import normalize

from whyscore.studies.themes.embedding import Vectors

_FIT_ON = 6_000  # topics at once, since clustering holds the distance of every pair
# Groups merge while their rules are, on average, this much more alike than two rules at random.
_LEAST_LIKENESS = 0.1
# Cosine to the mean of a theme's other rules. Unrelated sentences stay well below it.
_LEAST_SIMILARITY = 0.35
_WELL_INSIDE = 0.6
# Cosine to an example. Rules on other topics of the same field seldom reach it.
_LEAST_FIT = 0.5

Numbers = NDArray[np.int64]


def cluster(
    vectors: Vectors, claims: Numbers, themes: int | None, smallest: int
) -> tuple[Numbers, Vectors]:
    """Give each topic's theme, from 1 for the largest and 0 for none, and its similarity to it.

    `claims` has the number of claims that share each vector.
    """
    order, centre = np.random.default_rng(0).permutation(len(vectors)), vectors.mean(axis=0)

    def centred(rows: Vectors) -> Vectors:
        # What all of a run's rules share is no theme.
        return np.asarray(normalize(rows - centre))

    sample = centred(vectors[order[:_FIT_ON]])
    found = _groups(sample, themes)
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
            np.clip((along - own) / rest, -1, 1) if len(members) > 1 else 1
        )
    # Two or three rules can fall together by chance. One that many claims repeat word for word is
    # then a theme by itself, unless it is well inside the group.
    alone = (np.bincount(groups)[groups] <= 3) & (claims >= max(smallest, claims.sum() / 12))
    alone &= similarity < _WELL_INSIDE
    groups[similarity < _LEAST_SIMILARITY] = count
    if not themes:
        groups[alone], similarity[alone] = count + 1 + np.arange(alone.sum()), 1
    sizes = np.bincount(groups, claims, minlength=count + 1)
    sizes[count] = 0
    kept = [group for group in np.argsort(-sizes, kind="stable") if sizes[group] >= smallest]
    numbers = np.zeros(len(sizes), np.int64)
    numbers[kept] = range(1, len(kept) + 1)
    return numbers[groups], similarity


def _groups(sample: Vectors, themes: int | None) -> Numbers:
    if len(sample) < 2:
        return np.ones(len(sample), np.int64)
    distances = squareform(np.clip(1 - sample @ sample.T, 0, 2), checks=False)
    cut = (themes, "maxclust") if themes else (1 - _LEAST_LIKENESS, "distance")
    return np.asarray(fcluster(linkage(distances, "average"), *cut))


def centres_of(vectors: Vectors, numbers: Numbers) -> Vectors:
    """Give the direction of each theme's mean, in the order of their numbers."""
    means = [vectors[numbers == number].mean(axis=0) for number in np.unique(numbers[numbers > 0])]
    return np.asarray(normalize(means)) if means else vectors[:0]


def assign(vectors: Vectors, examples: Vectors, themes: Numbers) -> tuple[Numbers, Vectors]:
    """Give each topic's theme, or 0, and its similarity. `themes` has each example's theme.

    It is the theme of the nearest example, where the mean of a theme's examples counts as one.
    """
    examples = np.vstack([examples, centres_of(examples, themes)])
    themes = np.append(themes, np.unique(themes[themes > 0]))
    nearest, similarity = [], []
    for part in np.array_split(vectors, len(vectors) // _FIT_ON + 1):
        near = part @ examples.T
        nearest.append(near.argmax(axis=1))
        similarity.append(near.max(axis=1).clip(-1, 1))
    fit = np.concatenate(similarity)
    return np.where(fit >= _LEAST_FIT, themes[np.concatenate(nearest)], 0), fit


def representatives(vectors: Vectors, most: int) -> list[int]:
    """Give rows that stand for all: each next one brings the rows closest to one that is chosen."""
    near, reached = vectors @ vectors.T, np.zeros(len(vectors))
    chosen: list[int] = []
    while len(chosen) < min(most, len(vectors)):
        gains = np.maximum(near, reached).sum(axis=1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        reached = np.maximum(reached, near[chosen[-1]])
    return chosen
