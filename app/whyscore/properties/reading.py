"""Reading compounds from files, like any input. They are never imported, described or scored."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from whyscore.inputs.columns import Columns
from whyscore.inputs.files import expand, warn
from whyscore.inputs.folders import without_side_files
from whyscore.inputs.reading import Reading
from whyscore.inputs.staging import StagingTable
from whyscore.inputs.text import codec_named
from whyscore.method.items import Source
from whyscore.method.recipe import Recipe
from whyscore.properties.own_columns import Compound
from whyscore.settings.fields import Settings


def read_compounds(
    inputs: Sequence[Path], settings: Settings, recipe: Recipe | None, *, labelled: bool = True
) -> list[Compound]:
    """Files that need not be `labelled` may lack any column that --column names."""
    encoding, joins = codec_named(settings.encoding), expand(settings.join, warn) * labelled
    columns = Columns(settings.column, recipe=recipe)
    columns.prompted, columns.unused = (), columns.unused if labelled else {}
    paths = without_side_files(
        expand(inputs, warn),
        inputs,
        settings.column,
        encoding,
        warn,
        joined=bool(joins),
        recipe=recipe,
    )
    with closing(StagingTable()) as stage:
        reading = Reading(stage, columns, settings.threshold, warn, encoding, is_scored=False)
        reading.files({path: Source(key=str(path), name=path.name) for path in paths}, joins)
        return [
            Compound(
                *(i.id, i.formula, i.description, i.structure, i.extra),
                *(i.label, i.prediction, i.prediction_score),
            )
            for i in stage.items()
        ]


def has_chemistry(compounds: Sequence[Compound]) -> bool:
    """A description counts if it is Robocrystallographer's."""
    return any(
        c.formula or c.structure or "space group" in (c.description or "") for c in compounds
    )
