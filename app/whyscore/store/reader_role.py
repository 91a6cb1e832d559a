"""A PostgreSQL login that can read the tables and nothing else, for queries from the web."""

import hashlib
import secrets

from sqlalchemy import text

from whyscore.errors import UsageError
from whyscore.store.database import Database


def reader_url(database: Database) -> str:
    """A login of its own, since a query can undo SET ROLE. Raises if roles cannot be made."""
    url = database.url
    role = "whyscore_reader_" + hashlib.sha256(str(url.database).encode()).hexdigest()[:12]
    # The same for every server on one database, so that none locks another out.
    password = hashlib.sha256(f"{role} {url.password or secrets.token_hex()}".encode()).hexdigest()
    with database.write() as connection:
        may = "SELECT rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = current_user"
        if not connection.scalar(text(may)):
            raise UsageError(
                "Queries need a role that can only read, and this login lacks CREATEROLE."
            )
        exists = connection.scalar(
            text("SELECT 1 FROM pg_roles WHERE rolname = :role"), {"role": role}
        )
        schema = connection.scalar(text("SELECT quote_ident(current_schema())"))
        for statement in (
            f"{'ALTER' if exists else 'CREATE'} ROLE {role} LOGIN PASSWORD '{password}'",
            f"ALTER ROLE {role} SET search_path = {schema}",
            f"GRANT USAGE ON SCHEMA {schema} TO {role}",
            f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO {role}",
        ):
            connection.exec_driver_sql(statement)
    return url.set(username=role, password=password).render_as_string(hide_password=False)
