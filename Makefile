# Each target sets up what it needs in $(VENV). With SETUP=no it uses $(PYTHON) as it is.
PYTHON ?= python3
VENV ?= .venv
SETUP ?= yes
# Interpreters, or versions of Python: for the machine with the card, and for `test-wheel`.
KIT_PYTHON ?= 3.12
OLDEST_PYTHON ?= 3.10
NEWEST_PYTHON ?= 3.15

ifeq ($(SETUP),no)
PY := $(PYTHON)
needs =
else
PY := $(VENV)/bin/python
needs = $(addprefix $(VENV)/has-,$(1))
export PATH := $(abspath $(VENV))/bin:$(PATH)
endif

PIP := $(PY) -m pip install --quiet
EXTRAS := $(PIP) --only-deps
BUILD_INPUTS := setup.py pyproject.toml $(shell find swig proto build_support -type f ! -name '*.pyc')
# The suite leaves a few launches of each kernel here, to be replayed under a checker.
LAUNCHES := $(abspath build/launches)
# Test processes share the cores, so each keeps its BLAS to one.
PYTEST := OPENBLAS_NUM_THREADS=1 TEST_LAUNCHES=$(LAUNCHES) $(PY) -m pytest -q -rsfE
# The tests of all that a binding of the CUDA driver does. They run again on the second one.
BINDING_TESTS := -m 'on_cuda and not heavy' $(addprefix tests/devices/test_,\
  gpu_memory.py uploads.py gpu_gemm.py gpu_plans.py gpu_processes.py cuda_interop.py)
TEST_PROCESSES ?= $(shell getconf _NPROCESSORS_ONLN | awk '{ print ($$1 > 8 ? 8 : $$1) }')

.PHONY: help demo test test-heavy test-gpu sanitize lint docs bench bench-gpu venv setup-test clean
.PHONY: wheel test-wheel gpu-kit
.NOTPARALLEL:

help:
	@echo "make demo       train on handwritten digits; ARGS='--device opencl' passes options"
	@echo "make test       run the tests on every back end that can be set up"
	@echo "make test-heavy run the slow tests, and those that need large packages"
	@echo "make test-gpu   run the CUDA tests on this machine's NVIDIA card, and fail without one"
	@echo "make gpu-kit    build a kit that does so on a machine without a network"
	@echo "make wheel      leave a manylinux wheel in dist"
	@echo "make test-wheel run the tests from wheels for the oldest and the newest Python"
	@echo "make sanitize   run them under AddressSanitizer and UBSan"
	@echo "make lint       check style, types and the direction of imports"
	@echo "make docs       write the API reference to build/reference"
	@echo "make bench      time the library beside its peers; ARGS names areas"
	@echo "make bench-gpu  the same on a real NVIDIA card"

demo: $(call needs,package demo)
	@$(PY) -m paddle_compat demo $(ARGS)

setup-test: $(call needs,package test opencl mpi pycuda test-cuda)

test: setup-test
	@$(PY) -m paddle_compat devices | grep '^opencl:' || echo \
	  "skipping OpenCL; on Debian and Ubuntu: apt-get install pocl-opencl-icd libclblast1 oclgrind"
	rm -rf $(LAUNCHES)
	$(PYTEST) -n $(TEST_PROCESSES) --dist worksteal
	PADDLE_COMPAT_CUDA_BINDING=cuda-bindings $(PYTEST) $(BINDING_TESTS)
	$(PYTEST) tests/devices/recorded_launches.py

test-heavy: $(call needs,torch) setup-test $(call needs,test-heavy)
	$(PYTEST) -m heavy

test-gpu: $(call needs,card torch) setup-test
	rm -rf $(LAUNCHES)
	TEST_REQUIRE=card,cuda,cuda-blas,torch-cuda $(PYTEST) -n $(TEST_PROCESSES) --dist worksteal \
	  -m 'on_cuda and not heavy' tests; tests=$$?; \
	$(PYTEST) tests/devices/recorded_launches.py -k compute_sanitizer && exit $$tests

gpu-kit: $(call needs,wheel)
	$(PY) -m tools.gpu_kit.build $(KIT_PYTHON)

wheel: $(call needs,wheel)
	$(PY) -m tools.wheel

test-wheel: $(call needs,wheel)
	$(PY) -m tools.wheel --python $(OLDEST_PYTHON) --test --oldest $(ARGS)
	$(PY) -m tools.wheel --python $(NEWEST_PYTHON) --test $(ARGS)

sanitize: setup-test
	PYTHON=$(PY) TEST_PROCESSES=$(TEST_PROCESSES) .ci/sanitize

lint: $(call needs,package lint)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	lint-imports

docs: $(call needs,package docs)
	$(PY) docs/reference.py build/reference

bench: $(call needs,package torch bench)
	$(PY) -m benchmarks $(ARGS)

bench-gpu: $(call needs,card package torch pycuda)
	$(PY) -m benchmarks gpu

clean:
	rm -rf $(VENV) build dist *.egg-info paddle_compat/*.so

venv: $(call needs,pip)

$(VENV)/has-pip:
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=26.3'
	@touch $@

$(VENV)/has-package: $(BUILD_INPUTS) $(VENV)/has-pip
	$(PIP) --editable .
	@touch $@

$(addprefix $(VENV)/has-,bench demo docs lint test-heavy wheel): $(VENV)/has-%: pyproject.toml $(VENV)/has-pip
	$(EXTRAS) '.[$*]'
	@touch $@

$(VENV)/has-test: pyproject.toml $(VENV)/has-pip
	$(EXTRAS) '.[test,demo,images,onnx,v2-datasets]'
	@touch $@

$(VENV)/has-torch: $(VENV)/has-pip
	$(PIP) torch==2.13.0
	@touch $@

# The rest may be missing. Their tests are then skipped, and the next run tries again.
$(VENV)/has-opencl: pyproject.toml $(VENV)/has-pip
	$(EXTRAS) '.[opencl]' && touch $@ || echo "skipping OpenCL: PyOpenCL did not install"

$(VENV)/has-mpi: pyproject.toml $(VENV)/has-pip
	$(EXTRAS) '.[mpi]' && $(PIP) mpich && touch $@ || echo "skipping MPI: it did not install"

$(VENV)/has-test-cuda: pyproject.toml $(VENV)/has-pip
	$(EXTRAS) '.[test-cuda]' && touch $@ || echo "skipping NVRTC and cuda-bindings: no wheels"

$(VENV)/has-pycuda: $(VENV)/has-pip
	@echo "PyCUDA needs the CUDA toolkit, and takes a few minutes to build the first time"
	wheel=$$($(PY) tests/support/cuda_double.py --pycuda) && $(PIP) "$$wheel" && touch $@ \
	  || echo "skipping CUDA: PyCUDA did not build"

# Never written, so that it is checked every time, and before anything is downloaded.
$(VENV)/has-card:
	@nvidia-smi -L || { echo "this needs an NVIDIA GPU and its driver"; exit 1; }
