# `make train` and `make test` each set up all that they need, in a virtual environment.
VENV ?= .venv
BIN := $(VENV)/bin

# Python 3.14 if there is one, since gymnax has no release for a later one. Else the newest that works.
PYTHON ?= $(shell for python in $$(seq -f python3.%g 14 30) python3 python "$${PYENV_ROOT:-$$HOME/.pyenv}"/versions/3.*/bin/python; do \
	"$$python" -c 'import ensurepip, sys, sysconfig; v = sys.version_info; \
	v >= (3, 14) and v.releaselevel == "final" and not sysconfig.get_config_var("Py_GIL_DISABLED") and print(999 if v.minor == 14 else v.minor, sys.executable)' 2>/dev/null; \
	done | sort -n | tail -n 1 | cut -d ' ' -f 2-)

.PHONY: train install test lint check-gpu

train: install
	$(BIN)/swingy train $(ARGS)

install: $(VENV)/installed

test: install
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

# After `$(BIN)/pip install '.[cuda]'`.
check-gpu: install
	$(BIN)/python experiments/agreement.py
	$(BIN)/python -m pytest -n 4 tests/envs/test_rules.py tests/envs/test_draws.py tests/envs/test_env.py tests/learners/test_by_hand.py tests/solver/test_solver.py
	$(BIN)/swingy bench

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/installed: pyproject.toml
	@test -x $(BIN)/python || { python="$(PYTHON)"; \
	test -n "$$python" || { echo "Swingy JAX needs Python 3.14 or later, with its venv module." >&2; exit 1; }; \
	echo "Setting up $(VENV) with $$python"; "$$python" -m venv $(VENV); }
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@# gymnax asks for an older JAX than it needs, and has no release after Python 3.14.
	$(BIN)/python -m pip install --quiet --no-deps 'gymnax>=1.1; python_version < "3.15"' 'seaborn; python_version < "3.15"'
	@touch $@
