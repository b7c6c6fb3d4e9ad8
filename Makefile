# Each target installs what it needs into .venv. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python .venv --constraints constraints.txt
PYTEST := $(BIN)/pytest -p no:cacheprovider
AIRFLOW_PYTEST := $(PYTEST)
SERVERS := postgresql or mariadb or snowflake or s3 or sftp or browser or dagster
QUICK := $(PYTEST) -m "not (slow or airflow or spark or trino or $(SERVERS))"
APT = $(if $(filter 0,$(shell id -u)),,sudo) sh -c 'apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $(1)'
# Tests start Python hundreds of times, and without bytecode each one would compile every library again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test test-plain test-spark test-airflow test-servers test-dagster-duckdb test-trino test-quick quick-first quick-second test-oldest
.PHONY: demo demo-ui lint format docs docs-serve generated bench accuracy services

demo: .venv/demo.stamp
	$(BIN)/python example_dags/demo.py

demo-ui: .venv/demo.stamp
	$(BIN)/python example_dags/demo_ui.py

# Each test is in one of five jobs. Three run at a time, so that neither of two cores idles while a job waits for a server.
test: .venv/dev.stamp
	$(MAKE) --jobs 2 --output-sync services lint docs build/fakesnow
	$(MAKE) --jobs 3 --output-sync test-plain test-spark test-airflow test-servers test-dagster-duckdb

test-plain:
	$(PYTEST) --ignore tests/airflow_gates -m "not (airflow or spark or trino or $(SERVERS))"

test-spark:
	$(PYTEST) --ignore tests/airflow_gates -m spark

test-airflow:
	$(AIRFLOW_PYTEST) -m airflow

test-servers:
	$(PYTEST) --ignore tests/airflow_gates -m "($(SERVERS)) and not (airflow or spark or trino)"

test-dagster-duckdb: build/dagster-duckdb.stamp
	build/dagster-duckdb/bin/pytest -p no:cacheprovider --noconftest tests/dagster_with_duckdb/test_io_manager.py

# Dagster's DuckDB IO manager pins an older Dagster, with an older protobuf, and needs pandas 2.
build/dagster-duckdb.stamp: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/dagster-duckdb
	grep -vE '^(dagster|pandas|protobuf|grpcio)' constraints.txt > build/dagster-duckdb/constraints.txt
	$(BIN)/uv pip install --quiet --python build/dagster-duckdb --constraints build/dagster-duckdb/constraints.txt \
		--editable '.[dagster,postgres]' dagster-duckdb-pandas==0.29.27 pytest
	touch $@

test-trino: .venv/dev.stamp build/trino
	$(PYTEST) --ignore tests/airflow_gates -m trino

build/trino:
	micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge --override-channels trino-server=434

# It pins an older SQLGlot than ours.
build/fakesnow: | $(BIN)/uv
	$(BIN)/uv venv --quiet --python $(BIN)/python $@
	$(BIN)/uv pip install --quiet --python $@ 'fakesnow[server]==0.12.1' snowflake-connector-python==4.8.1

# A half for each core. Whole folders are left out only to save their imports.
test-quick: .venv/dev.stamp
	$(MAKE) --jobs 2 --output-sync quick-first quick-second

quick-first:
	$(QUICK) tests/backends tests/rules --ignore tests/backends/spark

quick-second:
	$(QUICK) tests $(addprefix --ignore tests/,backends rules airflow_gates dagster_gates)

test-oldest: .venv/dev.stamp services build/fakesnow
	.ci/oldest
	$(MAKE) --jobs 3 --output-sync --keep-going test-plain test-spark test-airflow test-servers \
		PYTEST='build/oldest/bin/pytest -p no:cacheprovider --ignore tests/project/test_install.py' \
		AIRFLOW_PYTEST='build/oldest-airflow/bin/pytest -p no:cacheprovider'

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev.stamp
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# The site is made from a copy, which has the changelog too. A broken link or anchor fails it.
docs: .venv/docs.stamp
	rm -rf build/manual && mkdir -p build/manual && cp -R docs build/manual/pages
	sed 's|](docs/|](|g' CHANGELOG.md > build/manual/pages/changelog.md
	cp zensical.toml build/manual
	$(BIN)/zensical build --strict --config-file build/manual/zensical.toml

# Browsers let a page search only if it comes from a server.
docs-serve: docs
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory build/manual/site 8000

# What is written from the source, and kept in the repository.
generated: .venv/dev.stamp
	$(BIN)/python scripts/keywords.py | $(BIN)/ruff format --stdin-filename dq_ops/keywords.py > dq_ops/keywords.py.new
	mv dq_ops/keywords.py.new dq_ops/keywords.py
	$(BIN)/python scripts/reference.py
	$(BIN)/python scripts/migrating.py

bench: .venv/bench.stamp services
	$(BIN)/python benchmarks/run.py $(ARGS)

accuracy: .venv/bench.stamp
	$(BIN)/python benchmarks/resemblance.py
	$(BIN)/python benchmarks/suggestions.py aside
	$(BIN)/python benchmarks/suggestions.py faults
	$(BIN)/python benchmarks/scan.py --held-out

services:
	@command -v java >/dev/null || $(call APT,default-jdk-headless)
	@ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || command -v initdb >/dev/null || $(call APT,postgresql)
	@command -v pgbouncer >/dev/null || test -x /usr/sbin/pgbouncer || $(call APT,pgbouncer)
	@command -v mariadbd >/dev/null || test -x /usr/sbin/mariadbd || $(call APT,mariadb-server)
	@command -v chromium >/dev/null || $(call APT,chromium)
	@command -v node >/dev/null || $(call APT,nodejs)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/demo.stamp: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[airflow,dagster]' --group demo
	touch $@

.venv/docs.stamp: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --group docs
	touch $@

.venv/dev.stamp: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[spark,airflow,dagster,postgres]' --group dev
	touch $@ .venv/demo.stamp .venv/docs.stamp

.venv/bench.stamp: .venv/dev.stamp
	$(INSTALL) --group bench
	touch $@
