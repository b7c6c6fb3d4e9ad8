"""A third party's hooks for MariaDB. Airflow's MySQL provider needs a driver that has no wheel."""

import pymysql
from airflow.providers.common.sql.hooks.sql import DbApiHook
from airflow.sdk.log import redact


class BareHook(DbApiHook):
    """SQLAlchemy has no dialect for its URL, as with JDBC."""

    conn_name_attr = "toy_conn_id"
    default_conn_name = "toy"
    conn_type = "toy_bare"
    hook_name = "Bare"

    def get_conn(self):
        login = self.connection
        return pymysql.connect(
            host=login.host, port=login.port, user=login.login, password=login.password, database=login.schema
        )


class MariaDbHook(BareHook):
    conn_type = "toy_mariadb"
    hook_name = "MariaDB"

    def get_uri(self):
        uri = "mysql+pymysql://" + super().get_uri().partition("://")[2]
        # DbApiHook logs this at the level DEBUG. A worker redacts every line, but `dag.test()` does not.
        self.log.info("Connecting to %s", redact(uri))
        return uri
