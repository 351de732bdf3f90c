# Every target that needs QGIS finds or sets one up; QGIS=conda or QGIS=system chooses.
export QGIS ?= auto
WITH := tools/with-qgis
TESTING := pip pytest xdist hypothesis scipy statsmodels pyproj
SCALING := distributed pyarrow
LINT := build/lint/bin

.PHONY: help demo test test-scale lint zip bench bench-scale docs samples clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-11s %s\n", $$1, $$2 }' Makefile

demo: export QGIS_CUSTOM_CONFIG_PATH := $(CURDIR)/build/demo/profile
demo: ## Install the plugin in a scratch profile, and fit the sample
	$(WITH) tools/install-plugin
	$(WITH) qgis_process run shiftfit:fit -- INPUT=samples/control.csv \
	  SOURCE_CRS=EPSG:2393 TARGET_CRS=EPSG:3067 TOLERANCE=0.05 \
	  RESIDUALS=build/demo/residuals.gpkg HULL=build/demo/hull.gpkg SCORES=build/demo/scores.csv \
	  MODEL=build/demo/model.json REPORT=build/demo/report.html
	@echo "Open build/demo/report.html"

# The tests take a process on each core, so further threads would only wait for one.
test: export OPENBLAS_NUM_THREADS := 1
test: ## Run the tests in real QGIS
	NEEDS="$(TESTING)" $(WITH) python -m pytest -m "not scale" -n auto --dist loadfile $(ARGS)

test-scale: ## Run the PostGIS and Dask tests
	NEEDS="$(TESTING) $(SCALING)" $(WITH) tools/with-postgis python -m pytest -m scale $(ARGS)

lint: $(LINT)/mypy ## Run ruff, mypy and bandit
	$(LINT)/ruff check .
	$(LINT)/ruff format --check .
	mkdir -p build/src && ln -sfn ../.. build/src/shiftfit
	MYPYPATH=build/src $(LINT)/mypy -p shiftfit
	$(LINT)/bandit -q -r __init__.py plugin.py adapters algorithms core export

$(LINT)/mypy:
	python3 -m venv build/lint
	$(LINT)/pip install --quiet ruff==0.17.8 mypy==2.5.0 bandit==1.9.4 numpy==2.4.6 jinja2 charset-normalizer

zip: ## Build dist/shiftfit.zip for QGIS's plugin manager
	python3 tools/make_zip.py dist/shiftfit.zip

bench: ## Measure against the peers; ARGS="fit vector" chooses parts
	NEEDS="sklearn pyproj" $(WITH) python -m bench $(ARGS)

bench-scale: ## Measure the PostGIS and Dask recipes
	NEEDS="$(SCALING)" $(WITH) tools/with-postgis python -m bench scale

docs: ## Write docs/algorithms.md from the code
	$(WITH) python -m tools.make_reference docs/algorithms.md

samples: ## Write samples/ anew, with the oldest QGIS so that its models open in all
	QGIS=system $(WITH) python -m tools.make_samples samples

clean: ## Remove all that was built
	rm -rf build dist *.egg-info
