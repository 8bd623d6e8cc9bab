PYTHON ?= python3
BIN := .venv/bin
PYTEST := pytest --numprocesses auto --dist worksteal -o cache_dir=.venv/pytest-cache
PO := locale/zh_Hans/LC_MESSAGES/django.po

.PHONY: install demo bytecode test test-agents test-postgresql test-oldest release-backup check bench lock messages

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock $(PO)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --requirements requirements.lock --editable .
	@# Without bytecode a command takes seconds longer, and where PYTHONDONTWRITEBYTECODE is set, it does so every time.
	-@$(BIN)/python -m compileall -qq -j 0 -x '/tests/' .venv/lib evalhub reviews feedback
	touch $@

demo: install
	$(BIN)/evalhub demo

# Bytecode for what has changed since the install, or each command that a test runs would compile it again.
bytecode: install
	@$(BIN)/python -m compileall -q evalhub reviews feedback

test: bytecode
	$(BIN)/$(PYTEST)

test-postgresql: bytecode
	$(BIN)/$(PYTEST) -p tests.on_postgresql

.venv/frameworks/installed: tests/frameworks/requirements.txt tests/frameworks/package.json | install
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --requirements $<
	cp tests/frameworks/package.json $(@D)
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix $(@D)
	touch $@

# Real frameworks and old libraries, each in an environment of its own. OLDEST_PYTHON is the path of a Python 3.10.
test-agents: bytecode .venv/frameworks/installed
	$(BIN)/$(PYTEST) tests/frameworks/recipes.py tests/frameworks/recorder.py

test-oldest: install
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/oldest
	$(BIN)/uv pip compile --quiet --resolution lowest-direct pyproject.toml > .venv/oldest/pins.txt
	$(BIN)/uv pip install --quiet --python .venv/oldest --constraints .venv/oldest/pins.txt --group dev --editable .
	.venv/oldest/bin/$(PYTEST)

# Run it once for each release, and commit the file. Every later release is tested against it.
release-backup: install
	$(BIN)/pytest tests/maintenance/release_backup.py

check: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/peers: | install
	$(BIN)/uv venv --quiet --python $(BIN)/python $@
	$(BIN)/uv pip install --quiet --python $@ inspect-ai==0.3.299 openai==3.76.1 || { rm -r $@; exit 1; }

bench: install .venv/peers
	$(BIN)/python -m benchmarks $(PARTS)

lock: install
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --group dev --output-file requirements.lock

messages: install
	$(BIN)/django-admin makemessages --locale zh_Hans --no-location --no-obsolete --no-wrap \
		--ignore tests --ignore examples --ignore benchmarks
	grep -v '^"POT-Creation-Date:' $(PO) > $(PO).new && mv $(PO).new $(PO)
