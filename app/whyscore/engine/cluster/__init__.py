"""Work on several machines, through PostgreSQL and Redis."""
