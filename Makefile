# Each target installs what it needs into .venv. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python .venv --constraints constraints.txt
APT = $(if $(filter 0,$(shell id -u)),,sudo) sh -c 'apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $(1)'

.PHONY: demo test lint format docs bench services

demo: .venv/demo.stamp
	$(BIN)/python example_dags/demo.py

test: lint services
	$(BIN)/pytest

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev.stamp
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

docs: .venv/dev.stamp
	$(BIN)/dq-ops rules --markdown > docs/rules.md

bench: .venv/dev.stamp
	$(INSTALL) --group bench
	$(BIN)/python benchmarks/run.py
	$(BIN)/python benchmarks/resemblance.py

services:
	@command -v java >/dev/null || $(call APT,default-jdk-headless)
	@ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || command -v initdb >/dev/null || $(call APT,postgresql)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/demo.stamp: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[airflow,dagster]' --group demo
	touch $@

.venv/dev.stamp: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[spark,airflow,dagster,postgres]' --group dev
	touch $@ .venv/demo.stamp
