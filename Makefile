# The targets work on a home of their own, never on a real ledger. `make COMPOSE=1 ...` runs them in Docker Compose.

PYTHON ?= python3
BIN := .venv/bin
ARCHIVE := $(wildcard sample-data.tar.gz)
CHECKOUT := $(firstword $(shell pwd -P | cksum))
PYTEST := $(BIN)/python -m pytest
DBT := dbt-postgres==1.11.0 dbt-core==1.11.17
PARALLEL := -n 2 --dist loadgroup

# Root's PostgreSQL runs as another user, who may not be able to reach the checkout.
ifeq ($(shell id -u),0)
DEMO_HOME := /var/lib/hippo-make-$(CHECKOUT)
else
DEMO_HOME := $(CURDIR)/.hippo
endif

HONOURED := HIPPO_INPUT_DIR HIPPO_PREFECT_PORT HIPPO_AIRFLOW_PORT HIPPO_WORKERS HIPPO_RETRY_DELAY_SECONDS HIPPO_TEST_%
FOR_CONTAINERS := AWS_% HIPPO_CONN_% HIPPO_QA_% HIPPO_NOTIFY_URLS HIPPO_LEDGER_NAME
HONOURED += $(if $(COMPOSE),$(FOR_CONTAINERS))
unexport $(filter-out $(HONOURED),$(filter HIPPO_% PREFECT_% AIRFLOW%,$(.VARIABLES)))

ifdef COMPOSE
INSTALLED := .env .env.passed
HIPPO := docker compose run --rm $(if $(ARCHIVE),--volume "$(CURDIR)/$(ARCHIVE):/$(ARCHIVE):ro") pipeline
ARCHIVE_OPTION := $(if $(ARCHIVE),--archive /$(ARCHIVE))
INPUT_ROOT :=
TOOLS := docker compose run --rm --build $(if $(ARCHIVE),--volume "$(CURDIR)/$(ARCHIVE):/app/$(ARCHIVE):ro") tools
UP := docker compose up --build --detach --wait
STATUS := docker compose ps
DOWN := docker compose down
RESET := docker compose down --volumes
else
INSTALLED := .venv/.installed
HIPPO := HIPPO_HOME="$(DEMO_HOME)" $(BIN)/hippo
ARCHIVE_OPTION := $(if $(ARCHIVE),--archive $(ARCHIVE))
INPUT_ROOT := HIPPO_INPUT_DIR="$${HIPPO_INPUT_DIR:-$(DEMO_HOME)/input}"
TOOLS :=
UP := $(HIPPO) up
STATUS := $(HIPPO) status
DOWN := $(HIPPO) down
RESET := rm -rf "$(DEMO_HOME)"
endif

FOLDERS := --pharmacy-dir pharmacies --claim-dir claims --revert-dir reverts
UV = $$(command -v uv || echo $(BIN)/uv)
# A .venv that uv made has no pip.
PIP = { $(BIN)/python -m pip --version || $(BIN)/python -m ensurepip; } >/dev/null 2>&1; $(BIN)/python -m pip
# uv is many times quicker, but only pip reads pip's settings for a company's mirror.
install = $(UV) pip install --quiet --python $(BIN)/python --compile-bytecode $(1) || { $(PIP) install $(1); }

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help setup demo up status input pipeline pipeline-cli metrics psql airflow-login env down reset
.PHONY: .env.passed cli-reference test test-slow test-versions sweep lint benchmark lock

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

setup: $(INSTALLED) .env ## Install into .venv, and generate the local credentials

demo: setup $(if $(ARCHIVE),input) ## Install, and publish the sample through the Prefect flow
	$(if $(ARCHIVE),$(INPUT_ROOT) $(HIPPO) run $(FOLDERS),$(HIPPO) run --sample)
	@echo 'Next: `make airflow-login` for the passwords, `make psql`, `make pipeline`, `make test`. `make down` stops the servers.'

up: setup ## Start PostgreSQL, Prefect and Airflow, and wait until they are healthy
	$(UP)

status: setup ## Show which services are healthy
	@$(STATUS)

pipeline: up input ## Extract the sample, trigger the Airflow DAG, wait, and print its status
	$(HIPPO) trigger

pipeline-cli: setup input ## Publish the sample without Prefect or Airflow
	$(INPUT_ROOT) $(HIPPO) run --direct $(FOLDERS)

metrics: setup ## Print the latest figures, and write their export if it is missing
	$(HIPPO) metrics

psql: setup ## Open PostgreSQL as hippo_reader
	@$(HIPPO) db psql

airflow-login: setup ## Print the links, users and passwords of Airflow and Prefect
	@$(HIPPO) login

env: setup ## For eval "$(make -s env)": point hippo, prefect and airflow at this home
	@$(HIPPO) env

down: setup ## Stop the servers, and keep the data
	$(DOWN)

reset: setup ## Delete this home's ledger, exports and passwords. Asks first, unless YES=1
	@[ "$(YES)" = 1 ] || { printf 'This runs `%s`. Type yes to go on: ' '$(RESET)'; read -r answer; [ "$$answer" = yes ]; }
	$(DOWN)
	$(RESET)

test: setup ## Run the quick tests, on real PostgreSQL, Prefect and Airflow
	$(TOOLS) $(PYTEST) $(PARALLEL) -m 'not (slow or trino or sweep or versions)' $(ARGS)

test-slow: setup ## Run the slower server tests, the fault tests, and more random histories
	$(TOOLS) $(PYTEST) $(PARALLEL) -m 'slow and not sweep' $(ARGS)

test-versions: setup ## Run the main job from a wheel, on the oldest and newest Prefect and Airflow
	$(TOOLS) $(PYTEST) -m versions tests/versions $(ARGS)

sweep: setup ## Inject every fault, which takes about two hours
	$(TOOLS) $(PYTEST) -m sweep $(ARGS)

lint: setup ## Check style, formatting, types and import layers
	$(TOOLS) $(BIN)/ruff check
	$(TOOLS) $(BIN)/ruff format --check
	$(TOOLS) $(BIN)/mypy
	$(TOOLS) $(BIN)/lint-imports

benchmark: .venv/.benchmark .tools/dbt/.installed ## Time 1M claims beside dlt, dbt and DuckDB. ARGS=--help lists more
	$(BIN)/python -m benchmarks.claims $(ARGS)

cli-reference: .venv/.installed ## Write the references of commands and feed keys, and the feed schema
	$(BIN)/python scripts/cli_reference.py
	$(BIN)/python -m scripts.feed_reference
	$(BIN)/hippo feed schema > contracts/feed.schema.json

lock: .venv/.installed ## Resolve requirements.lock again from pyproject.toml
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml --output-file requirements.lock

# The sample is never mixed into a user's own input root.
input: setup
ifndef HIPPO_INPUT_DIR
	$(HIPPO) extract $(ARCHIVE_OPTION)
endif

.venv/.installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' || \
		{ echo 'Hippo needs Python 3.11, 3.12 or 3.13. Name one: make PYTHON=python3.12'; exit 2; }
	@echo 'Installing into .venv' >&2
	@[ -x $(BIN)/python ] || $(PYTHON) -m venv .venv || { rm -rf .venv; exit 2; }
	@[ -x "$(UV)" ] || { $(PIP) install --quiet --disable-pip-version-check uv; }
	@$(call install,--requirement requirements.lock --editable .)
	@touch $@

.venv/.benchmark: .venv/.installed benchmarks/requirements.lock
	@$(call install,--requirement benchmarks/requirements.lock)
	@touch $@

# In an environment of its own, since it pins libraries that Hippo uses too.
.tools/dbt/.installed: .venv/.installed
	@$(PYTHON) -m venv .tools/dbt
	@$(UV) pip install --quiet --python .tools/dbt/bin/python --compile-bytecode $(DBT) || .tools/dbt/bin/pip install $(DBT)
	@touch $@

# Compose's name for this checkout, and its database passwords. Without Compose, each home generates its own.
.env:
	@umask 077; for role in ADMIN OWNER WRITER READER PREFECT AIRFLOW; do \
		echo "POSTGRES_$${role}_PASSWORD=$$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"; done > $@
	@echo "HIPPO_COMPOSE_PROJECT=hippo-$(CHECKOUT)" >> $@

# Compose has no wildcard. Given a name with no value, it passes on the shell's. Those that name the host's files stay.
.env.passed:
	@printf '%s\n' $(sort $(filter-out AWS_PROFILE AWS_CA_BUNDLE AWS_%_FILE,$(filter $(FOR_CONTAINERS),$(.VARIABLES)))) > $@

-include make/*.mk
