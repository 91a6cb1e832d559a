"""`themes`: group a run's rules, or assign them to a codebook, and store the result."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from whyscore.analysis import clustering, themes
from whyscore.analysis.embedding import embed
from whyscore.analysis.layout import Result
from whyscore.analysis.study import Study, load_study
from whyscore.analysis.topics import Topics, name_themes
from whyscore.errors import UsageError
from whyscore.exports.sheets import check_sheet, save_sheet
from whyscore.inputs.codebooks import DROPPED, Codebook, read_codebook
from whyscore.log import log
from whyscore.method.labels import same_rule
from whyscore.settings.fields import Settings
from whyscore.store import findings
from whyscore.store.database import Database
from whyscore.wording import count as counted

_EXAMPLES, _CHOSEN_FROM = 8, 1000  # for each theme of an exported codebook


def find_themes(
    settings: Settings, count: int | None, codebook: Path | None, export: Path | None, regroup: bool
) -> Result | str:
    if codebook and (count or regroup):
        raise UsageError("--codebook gives the themes, so it takes neither --count nor --regroup.")
    if export:
        check_sheet(export, settings.overwrite)
    given = read_codebook(codebook, settings.encoding) if codebook else None
    with (database := Database(settings.db).open()).read() as connection:
        study = load_study(connection, settings.run, "rule")
        keywords = findings.load_keywords(connection, study.run.id)
        book = findings.load_finding(connection, study.run.id, findings.CODEBOOK)
    if codebook and given:
        rows = [{"name": name, "examples": examples} for name, examples in given.items()]
        book = {"file": codebook.name, "themes": rows}
    elif book and (count or regroup):
        log.info("codebook", message=f"The run stops using the codebook {book['file']}.")
        book = None
    # An export is of the themes that the user last saw.
    if not export or given or count or regroup or study.claims.theme.isna().all():
        _group(database, study, {claim: word for claim, _, word in keywords}, book, count)
    if export:
        return _export(export, database, study, book, settings.overwrite)
    return themes.describe(study, keywords, book)


def _group(
    database: Database,
    study: Study,
    keywords: dict[int, str],
    book: Result | None,
    count: int | None,
) -> None:
    """Fills in the themes of `study.claims`, and stores them in place of earlier ones."""
    claims, topics = study.claims, Topics(study.terms)
    words = {rule: topics.words(rule) for rule in claims.rule.unique()}
    index, texts = pd.factorize(claims.rule.map(words), sort=True)
    names = [name for name in _examples(book) if name != DROPPED]
    claims["theme"] = 0
    if len(claims) >= (1 if book else 2 * themes.SMALLEST):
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
            found, near = clustering.cluster(vectors, np.bincount(index), count, themes.SMALLEST)
            claims["theme"] = found[index]
            each = [keywords.get(claim) for claim in claims.claim_id]
            phrases = topics.phrases(claims.rule.tolist(), found[index])
            centres = clustering.centres_of(vectors, found)
            names = name_themes(found[index], each, phrases, centres, partial(embed, database))
        claims["similarity"] = near[index].astype(float)
    claims["theme_name"] = claims.theme.map(dict(enumerate(names, 1)))
    members = claims.loc[claims.theme > 0, ["claim_id", "rule", "theme", "similarity"]]
    with database.write() as connection:
        run_id, rows = study.run.id, members.itertuples(index=False, name=None)
        findings.save_themes(connection, run_id, names, rows)
        findings.drop_finding(connection, run_id, findings.CODEBOOK)
        if book:
            findings.save_finding(connection, run_id, findings.CODEBOOK, book)


def _examples(book: Result | None) -> Codebook:
    return {theme["name"]: theme["examples"] for theme in book["themes"]} if book else {}


def _export(
    path: Path, database: Database, study: Study, book: Result | None, overwrite: bool
) -> str:
    claims, topics, examples = study.claims, Topics(study.terms), _examples(book)
    if not book:
        for (_, name), members in claims[claims.theme > 0].groupby(["theme", "theme_name"]):
            rules = members.rule.drop_duplicates()
            rules = rules.sample(min(len(rules), _CHOSEN_FROM), random_state=0).sort_index()
            by_topic = {topics.words(rule): rule for rule in rules[::-1]}
            chosen = clustering.representatives(embed(database, list(by_topic)), _EXAMPLES)
            rules = list(by_topic.values())
            examples.setdefault(name, []).extend(same_rule(rules[n]) for n in chosen)
    if not examples:
        raise UsageError(f"The run {study.run.name!r} has no theme to export.")
    sizes, width = claims.theme_name.value_counts(), max(_EXAMPLES, *map(len, examples.values()))
    rows = [
        [name, int(sizes.get(name, 0)), *each, *[None] * (width - len(each))]
        for name, each in examples.items()
    ]
    save_sheet(
        path, ["theme", "claims", *(f"example {n + 1}" for n in range(width))], rows, overwrite
    )
    return (
        f"Wrote {counted(len(examples.keys() - {DROPPED}), 'theme')} to {path}. Change names and "
        f"examples, give two rows one name to merge them, or write {DROPPED} as a name. Then run "
        f"`whyscore themes --codebook {path}`."
    )
