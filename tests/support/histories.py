"""A history's tables, as somebody else's client sees them."""

import sqlalchemy as sa


def sql(url, statement):
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    with engine.begin() as connection:
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else None
