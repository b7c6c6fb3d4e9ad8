"""Which URLs are a database's, and which package each needs. It imports none of them."""

from importlib.metadata import entry_points

from dq_ops.model.sql_table import SCHEME, database_kind

PACKAGE_OF_DATABASE = {
    "awsathena": "pyathena",
    "bigquery": "sqlalchemy-bigquery",
    "clickhouse": "clickhouse-sqlalchemy",
    "cockroachdb": "sqlalchemy-cockroachdb",
    "databricks": "databricks-sqlalchemy",
    "db2": "ibm-db-sa",
    "mariadb": "pymysql",
    "mssql": "pyodbc",
    "mysql": "pymysql",
    "oracle": "oracledb",
    "redshift": "sqlalchemy-redshift",
    "snowflake": "snowflake-connector-python",
    "trino": "trino",
}
PACKAGE_OF_MODULE = {"MySQLdb": "mysqlclient", "mysql": "mysql-connector-python", "psycopg2": "psycopg2-binary"}


def is_known_database(address: str) -> bool:
    kind = database_kind(address)
    return kind == "sqlite" or kind in PACKAGE_OF_DATABASE


def is_database_url(address: str) -> bool:
    if not SCHEME.match(address):
        return False
    if is_known_database(address):
        return True
    kind = database_kind(address)
    if kind in ("file", "s3", "gs", "http", "https"):  # spare the usual addresses a search of what is installed
        return False
    return any(name.partition(".")[0] == kind for name in entry_points(group="sqlalchemy.dialects").names)


def missing_dialect(kind: str) -> str:
    package = PACKAGE_OF_DATABASE.get(kind)
    if package is None:
        return f"no SQLAlchemy dialect for {kind} is installed; check the URL, or install the package that has it"
    return f"the driver for {kind} is not installed, or the URL names an unknown one; install the package {package}"


def missing_module(kind: str, module: str | None) -> str:
    top = (module or kind).partition(".")[0]
    return f"the driver for {kind} is not installed; install the package {PACKAGE_OF_MODULE.get(top, top)}"
