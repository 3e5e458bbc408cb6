"""Alembic's entry point. The store hands it an open connection, under a lock."""

from alembic import context

from tutee.store.tables.base import Base

context.configure(context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True)
context.run_migrations()
