PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-slow test-all test-exhaustive gpu-check lint docs reference bench benchmarks kubernetes slurm simulators

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch .venv/installed $@

DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

demo: install
	$(BIN)/schedlab train dag --minutes 0.6 --validations 10 --out $(DEMO)/agent
	$(BIN)/schedlab compare dag $(DEMO)/agent --out $(DEMO)/comparison
	@echo "With training: $(BIN)/tensorboard --logdir $(DEMO)"

# A file's tests share their kernels, so they stay in one process.
# Torch's idle threads would otherwise spin on the core that the other process needs.
PYTEST := OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test: .venv/installed-dev
	$(PYTEST) -m "not slow and not exhaustive"

test-slow: .venv/installed-dev
	$(PYTEST) -m "slow and not exhaustive"

# Quicker than those two in turn, since a process compiles each world's rules once.
test-all: .venv/installed-dev
	$(PYTEST) -m "not exhaustive" --durations 25

# Every world and baseline on the stand-ins for a GPU. It takes half an hour, so CI leaves it out.
test-exhaustive: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 -m exhaustive

# Holds every rule set on a GPU to the CPU, and writes the speed figures. It uses the Python that is there.
gpu-check:
	$(PYTHON) tests/gpu_check.py $(ARGS)

# The programs of the live tests, which find them through SCHEDLAB_KUBERNETES=.kubernetes/bin.
kubernetes: .kubernetes/installed

.kubernetes/installed:
	rm -rf .kubernetes
	micromamba create --quiet --yes --prefix "$(CURDIR)/.kubernetes" --override-channels --channel conda-forge \
		kubernetes-server=1.34.3 etcd=3.4.16
	touch $@

# Debian's Slurm and MariaDB, for the live tests. It takes root.
SLURM := slurmctld slurmd slurmdbd slurm-client slurm-wlm-basic-plugins slurm-wlm-mysql-plugin mariadb-server-core \
	mariadb-client-core iproute2
slurm:
	dpkg --status $(SLURM) > /dev/null 2>&1 || { apt-get update --quiet && \
		DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends $(SLURM); }

# What examples/simulators and examples/javascript need. It takes root, npm, and a venv of Debian's version of Python.
simulators: .venv/installed-dev
	dpkg --status python3-simgrid > /dev/null 2>&1 || { apt-get update --quiet && \
		DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends python3-simgrid; }
	ln --symbolic --force /usr/lib/python3/dist-packages/simgrid.*.so .venv/lib/python3*/site-packages/
	$(BIN)/python -c "import simgrid"
	$(BIN)/pip install --quiet --constraint constraints.txt accasim==1.1.3 ciw==3.2.7
	cd examples/javascript && npm install --no-package-lock --ignore-scripts --no-audit --no-fund

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A dead link or anchor fails it.
docs: .venv/installed-dev
	$(BIN)/python -m manual.site
	$(BIN)/zensical build --strict --clean
	@echo "Open build/site/index.html"

# Writes docs/reference from the code.
reference: .venv/installed-dev
	$(BIN)/python -m manual.reference

bench: install
	$(BIN)/schedlab bench --threads 1
	$(BIN)/schedlab bench

# Writes docs/results.md and the README's figures, on an idle machine. `--estimate` tells how long it takes.
benchmarks: install
	$(BIN)/python -m benchmarks
