"""`themes`: group a run's rules, or assign them to a codebook, and store the result."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from whyscore.errors import UsageError
from whyscore.exports.sheets import check_sheet, save_sheet
from whyscore.log import log
from whyscore.method.labels import same_rule
from whyscore.phrases import say
from whyscore.settings.fields import Settings
from whyscore.store import findings
from whyscore.store.database import Database
from whyscore.studies.base.frames import Frames, load_frames
from whyscore.studies.themes import clustering
from whyscore.studies.themes.codebooks import DROPPED, Codebook, read_codebook
from whyscore.studies.themes.embedding import embed
from whyscore.studies.themes.queries import CODEBOOK, load_keywords, save_themes
from whyscore.studies.themes.result import SMALLEST, Entry, KeptCodebook, Themes, describe
from whyscore.studies.themes.topics import Topics, name_themes
from whyscore.wording import count as counted

_EXAMPLES, _CHOSEN_FROM = 8, 1000  # for each theme of an exported codebook


def find_themes(
    settings: Settings, count: int | None, codebook: Path | None, export: Path | None, regroup: bool
) -> Themes | str:
    if codebook and (count or regroup):
        raise UsageError(
            say(
                "{--codebook} gives the themes, so it takes neither {--count} nor {--regroup:True}."
            )
        )
    if export:
        check_sheet(export, settings.overwrite)
    given = read_codebook(codebook, settings.encoding) if codebook else None
    with (database := Database(settings.db).open()).read() as connection:
        frames = load_frames(connection, settings.run, "rule")
        keywords = load_keywords(connection, frames.run.id)
        book = findings.load_finding(connection, frames.run.id, CODEBOOK, KeptCodebook)
    if codebook and given:
        book = KeptCodebook(codebook.name, [Entry(*each) for each in given.items()])
    elif book and (count or regroup):
        log.info("codebook", message=f"The run stops using the codebook {book.file}.")
        book = None
    # An export is of the themes that the user last saw.
    if not export or given or count or regroup or frames.claims.theme.isna().all():
        _group(database, frames, {claim: word for claim, _, word in keywords}, book, count)
    if export:
        return _export(export, database, frames, book, settings.overwrite)
    return describe(frames, keywords, book)


def _group(
    database: Database,
    frames: Frames,
    keywords: dict[int, str],
    book: KeptCodebook | None,
    count: int | None,
) -> None:
    """Fill in the themes of `frames.claims`, and store them in place of earlier ones."""
    claims, topics = frames.claims, Topics(frames.terms, has_codebook=bool(book))
    words = {rule: topics.words(rule) for rule in claims.rule.unique()}
    index, texts = pd.factorize(claims.rule.map(words), sort=True)
    names = [name for name in _examples(book) if name != DROPPED]
    claims["theme"] = 0
    if len(claims) >= (1 if book else 2 * SMALLEST):
        vectors = embed(database, list(texts))
        if book:
            numbers = {name: number for number, name in enumerate(names, 1)}
            own = {e: numbers.get(name, 0) for name, each in _examples(book).items() for e in each}
            examples = embed(database, [topics.words(text) or text for text in own])
            found, near = clustering.assign(vectors, examples, np.array(list(own.values())))
            # Examples in two themes may differ only in words that are not embedded, such as "not".
            listed = claims.rule.map({rule: own.get(same_rule(rule), -1) for rule in words})
            claims["theme"] = np.where(listed >= 0, listed, found[index])
        else:
            found, near = clustering.cluster(vectors, np.bincount(index), count, SMALLEST)
            claims["theme"] = found[index]
            each = [keywords.get(claim) for claim in claims.claim_id]
            phrases = topics.phrases(claims.rule.tolist(), found[index])
            centres = clustering.centres_of(vectors, found)
            names = name_themes(found[index], each, phrases, centres, partial(embed, database))
        claims["similarity"] = near[index].astype(float)
    claims["theme_name"] = claims.theme.map(dict(enumerate(names, 1)))
    members = claims.loc[claims.theme > 0, ["claim_id", "rule", "theme", "similarity"]]
    with database.write() as connection:
        run_id, rows = frames.run.id, members.itertuples(index=False, name=None)
        save_themes(connection, run_id, names, rows)
        findings.drop_finding(connection, run_id, CODEBOOK)
        if book:
            findings.save_finding(connection, run_id, CODEBOOK, book)


def _examples(book: KeptCodebook | None) -> Codebook:
    return {theme.name: theme.examples for theme in book.themes} if book else {}


def _export(
    path: Path, database: Database, frames: Frames, book: KeptCodebook | None, overwrite: bool
) -> str:
    claims, topics, examples = (
        frames.claims,
        Topics(frames.terms, has_codebook=bool(book)),
        _examples(book),
    )
    if not book:
        for (_, name), members in claims[claims.theme > 0].groupby(["theme", "theme_name"]):
            rules = members.rule.drop_duplicates()
            rules = rules.sample(min(len(rules), _CHOSEN_FROM), random_state=0).sort_index()
            by_topic = {topics.words(rule): rule for rule in rules[::-1]}
            chosen = clustering.representatives(embed(database, list(by_topic)), _EXAMPLES)
            rules = list(by_topic.values())
            examples.setdefault(name, []).extend(same_rule(rules[n]) for n in chosen)
    if not examples:
        raise UsageError(f"The run {frames.run.name!r} has no theme to export.")
    sizes, width = claims.theme_name.value_counts(), max(_EXAMPLES, *map(len, examples.values()))
    rows = [
        [name, int(sizes.get(name, 0)), *each, *[None] * (width - len(each))]
        for name, each in examples.items()
    ]
    save_sheet(
        path, ["theme", "claims", *(f"example {n + 1}" for n in range(width))], rows, overwrite
    )
    return say(
        "Wrote {themes} to {path}. Change names and examples, give two rows one name to "
        "merge them, or write {dropped} as a name. Then give it to {--codebook}.",
        themes=counted(len(examples.keys() - {DROPPED}), "theme"),
        path=path,
        dropped=DROPPED,
    )
