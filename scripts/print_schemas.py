"""Print the server's OpenAPI schemas as one JSON Schema, from which the page's types are made."""

import json
import tempfile
from pathlib import Path

from whyscore.runs.results import Results
from whyscore.server.app import create_app
from whyscore.settings.fields import load_settings
from whyscore.store.database import Database


def tightened(schema: object) -> object:
    """A reply has every field, also one with a default. A field's title would become a type."""
    if not isinstance(schema, dict):
        return [tightened(each) for each in schema] if isinstance(schema, list) else schema
    kept = {k: tightened(v) for k, v in schema.items() if k != "title" or not isinstance(v, str)}
    return kept | ({"required": list(schema["properties"])} if "properties" in schema else {})


with tempfile.TemporaryDirectory() as folder:
    database = Database(Path(folder, "empty.db")).open(create=True)
    described = create_app(load_settings(db=database.address), Results(database)).openapi()
schemas = json.dumps({"definitions": tightened(described["components"]["schemas"])})
print(schemas.replace("#/components/schemas/", "#/definitions/"))
