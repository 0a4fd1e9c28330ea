# Everything is installed under .build. CORE chooses the version of ansible-core.
CORE ?= 2.22
CORES := 2.19 2.20 2.21 2.22
JOBS ?= 4
MAKEFLAGS += --no-print-directory

BUILD := $(CURDIR)/.build
UV := UV_CACHE_DIR=$(BUILD)/cache/uv $(BUILD)/bootstrap/bin/uv --quiet
# Each ansible-core runs on the newest Python that it supports, except 2.19, which covers the minimum.
DEFAULT_PYTHON_VERSION := $(shell cat .python-version)
PYTHON_VERSION_2.19 := 3.11
PYTHON_VERSION_2.20 := 3.14
PYTHON_VERSION_2.21 := 3.14
get_python_version = $(or $(PYTHON_VERSION_$1),$(DEFAULT_PYTHON_VERSION))
PYTHON_VERSION := $(call get_python_version,$(CORE))
PYTHON := $(BUILD)/conda/python$(DEFAULT_PYTHON_VERSION)
OLD_PYTHON := $(BUILD)/conda/python3.8
TOO_OLD_PYTHON := $(BUILD)/conda/python3.6
OTHER_PYTHON := $(BUILD)/venv/other
SERVERS := $(BUILD)/conda/servers
VENV := $(BUILD)/venv/$(CORE)
LINTERS := $(BUILD)/venv/linters
IMPORTER := $(BUILD)/venv/importer
PEERS := $(BUILD)/peers
NPM := $(BUILD)/npm
AWS := $(BUILD)/venv/aws
# Parts that run side by side each have a copy of the collection and a home of their own.
WORKPLACE := $(CORE)
ROOT := $(BUILD)/stage/$(WORKPLACE)
STAGE_HOME := $(ROOT)/home
STAGE := $(ROOT)/ansible_collections/kubeconfig/kit

# A home of its own keeps every tool away from the real ~/.kube and ~/.ansible.
ISOLATED := env -u KUBECONFIG -u PYTHONDONTWRITEBYTECODE HOME=$(STAGE_HOME) ANSIBLE_COLLECTIONS_PATH=$(ROOT) \
	PYTHONWARNINGS="ignore:DSA is deprecated"
# ansible-test passes on little but PATH, so that is also how tests find the npm packages.
PROGRAMS := $(SERVERS)/bin:$(AWS)/programs:$(NPM)/node_modules/.bin:$(OLD_PYTHON)/bin:$(TOO_OLD_PYTHON)/bin
WITH_CORE := $(ISOLATED) PATH="$(VENV)/bin:$(PROGRAMS):$(PATH)"
WITH_LINTERS := $(ISOLATED) PATH="$(LINTERS)/bin:$(PATH)"
WITH_IMPORTER := $(ISOLATED) PATH="$(IMPORTER)/bin:$(PATH)"
ANSIBLE_TEST := cd $(STAGE) && $(WITH_CORE) ansible-test
TOOLS := $(VENV)/.done $(SERVERS)/.done $(OLD_PYTHON)/.done $(TOO_OLD_PYTHON)/.done $(PEERS)/.done $(NPM)/.done $(AWS)/.done

# The targets take their turns longest first. One that is not listed yet counts as long. deadline mostly waits.
BY_LENGTH := grants model examples exports fleet access oncall credentials distribute plan secrets client modules \
	sources review audit signon upgrade inventories install
FOUND := $(patsubst tests/integration/targets/%/runme.sh,%,$(wildcard tests/integration/targets/*/runme.sh))
IN_TURN := $(filter $(FOUND),deadline $(filter-out deadline $(BY_LENGTH),$(FOUND)) $(BY_LENGTH))

# A part is GOAL/CORE, or integration/CORE/TARGET.
parts_of_core = $(addprefix integration/$1/,$(wordlist 1,6,$(IN_TURN))) sanity/$1 units/$1 \
	$(addprefix integration/$1/,$(wordlist 7,$(words $(IN_TURN)),$(IN_TURN)))
core_of = $(word 2,$(subst /, ,$1))
# The minimum versions, and 2.21, which hides secrets in a way of its own. Only 2.19 supports Python 3.8 on hosts.
EDGES := integration/2.19/secrets units/2.19 integration/2.19/distribute integration/2.19/modules integration/2.21/secrets \
	sanity/2.21
SHORT := lint/$(CORE) package/$(CORE) sanity-python3.8/2.19

.PHONY: demo demo-access check test test-all parts side-by-side lint sanity sanity-python3.8 units integration \
	model package docs bench stage clean
.PRECIOUS: $(BUILD)/conda/python%/.done
ifneq ($(MAKECMDGOALS),side-by-side)
.NOTPARALLEL:
endif

demo: $(VENV)/.done stage
	rm -rf $(BUILD)/demo
	@echo "First run: the files are written."
	@$(WITH_CORE) ansible-playbook -i localhost, examples/demo.yml -e scratch=$(BUILD)/demo </dev/null
	@echo "Second run: nothing changes."
	@$(WITH_CORE) ansible-playbook -i localhost, examples/demo.yml -e scratch=$(BUILD)/demo </dev/null

demo-access: $(VENV)/.done $(SERVERS)/.done stage
	@cd $(STAGE) && $(WITH_CORE) PYTHONPATH=$(ROOT) python tools/demo_access.py

check:
	@$(MAKE) parts PARTS="units/$(CORE) lint/$(CORE)"

test:
	@$(MAKE) parts PARTS="$(call parts_of_core,$(CORE)) $(EDGES) $(SHORT)"

test-all:
	@$(MAKE) parts PARTS="$(foreach core,$(CORES),$(call parts_of_core,$(core))) $(SHORT)"

# The tools are installed first, so that no two parts install one. Each part's output is printed whole when it ends.
parts: $(TOOLS) $(LINTERS)/.done $(IMPORTER)/.done $(foreach part,$(PARTS),$(BUILD)/venv/$(call core_of,$(part))/.done)
	$(if $(PARTS),,$(error Name the parts, as in PARTS="units/2.22 integration/2.19/secrets"))
	@rm -f $(BUILD)/outcomes
	@$(MAKE) --jobs=$(JOBS) --keep-going --output-sync=recurse side-by-side; status=$$?; \
		echo && sort $(BUILD)/outcomes && exit $$status

side-by-side: $(addprefix part/,$(PARTS))

part/%:
	@echo "==== $*"; start=$$(date +%s); outcome=passed; \
		$(MAKE) $(firstword $(subst /, ,$*)) CORE=$(call core_of,$*) TARGETS=$(word 3,$(subst /, ,$*)) \
			WORKPLACE=$(subst /,-,$*) </dev/null 2>&1 || outcome=FAILED; \
		printf '%s %5d s  %s\n' $$outcome $$(($$(date +%s) - start)) $* | tee -a $(BUILD)/outcomes; \
		test $$outcome = passed

lint: $(LINTERS)/.done $(PEERS)/.done stage
	$(LINTERS)/bin/ruff check .
	$(LINTERS)/bin/ruff format --check .
	$(LINTERS)/bin/mypy
	cd $(STAGE) && $(WITH_LINTERS) ansible-lint --offline </dev/null
	cd $(STAGE) && $(WITH_LINTERS) antsibull-changelog lint-changelog-yaml changelogs/changelog.yaml
	cd $(STAGE) && $(WITH_LINTERS) antsibull-docs lint-collection-docs --plugin-docs --skip-rstcheck .

# The pylint test of 2.22 installs from GitHub, not from a package index, so `make test` runs sanity on 2.21 too.
sanity: $(TOOLS) stage
	@# Sanity passes when it sees no files, so first show that it finds a planted fault.
	echo "assert True" > $(STAGE)/plugins/module_utils/planted.py
	$(ANSIBLE_TEST) sanity --local --python $(PYTHON_VERSION) --test no-assert 2>&1 | grep -q planted.py
	rm $(STAGE)/plugins/module_utils/planted.py
	$(ANSIBLE_TEST) sanity --local --python $(PYTHON_VERSION) $(if $(filter 2.22,$(CORE)),--skip-test pylint)

sanity-python3.8: $(TOOLS) stage
	$(ANSIBLE_TEST) sanity --local --python 3.8 --test compile --test import

units: $(TOOLS) stage
	$(ANSIBLE_TEST) units --local --python $(PYTHON_VERSION)

integration: $(TOOLS) stage
	$(ANSIBLE_TEST) integration --local --python $(PYTHON_VERSION) --continue-on-error $(TARGETS)

# Without ansible-test, which would not pass MODEL_SEEDS on.
model: $(TOOLS) stage
	cd $(STAGE)/tests/integration/targets/model && $(WITH_CORE) ANSIBLE_TEST_PYTHON_INTERPRETER=python ./runme.sh

package: $(IMPORTER)/.done stage
	rm -rf $(BUILD)/dist
	$(WITH_IMPORTER) ansible-galaxy collection build --output-path $(BUILD)/dist </dev/null
	cd $(BUILD)/dist && $(WITH_IMPORTER) python $(CURDIR)/tools/check_tarball.py kubeconfig-kit-*.tar.gz

docs: $(LINTERS)/.done stage
	rm -rf $(BUILD)/docs && mkdir -m 700 $(BUILD)/docs
	$(WITH_LINTERS) antsibull-docs sphinx-init --use-current --squash-hierarchy --fail-on-error \
		--project kubeconfig.kit --title kubeconfig.kit --copyright "kubeconfig.kit contributors" \
		--dest-dir $(BUILD)/docs kubeconfig.kit
	cp tools/antsibull-docs.cfg $(BUILD)/docs/
	@# Links to Ansible's own pages would need the network.
	echo "intersphinx_mapping = {}; nitpicky = False; suppress_warnings = ['ref']" >> $(BUILD)/docs/conf.py
	cd $(BUILD)/docs && $(WITH_LINTERS) ./build.sh
	@echo "Open $(BUILD)/docs/build/html/index.html"

bench: $(TOOLS) $(OTHER_PYTHON)/.done stage
	cd $(STAGE) && $(WITH_CORE) PYTHONPATH=$(ROOT) OTHER_PYTHON=$(OTHER_PYTHON)/bin/python3 python -m benchmarks $(CASES)

# ansible-test needs a real copy at this path, and skips all files unless the copy is a repository of its own.
stage:
	@rm -rf $(STAGE) && mkdir -p $(STAGE) $(STAGE_HOME)/.ansible/test/cache $(STAGE_HOME)/.config
	@git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C $(STAGE)
	@git -C $(STAGE) init --quiet
	@# ansible-test does not pass CI on, so tests/support/skips.py checks for this file.
	@$(if $(CI),touch,rm -f) $(STAGE_HOME)/.kubeconfig-kit-ci
	@ln -sfn $(PEERS)/ansible_collections/kubernetes $(ROOT)/ansible_collections/kubernetes
	@for pip in 24_2 25_2; do cp tools/get_pip.py $(STAGE_HOME)/.ansible/test/cache/get_pip_$$pip.py; done
	@test ! -d ~/.config/pip || cp -R ~/.config/pip $(STAGE_HOME)/.config/

clean:
	rm -rf $(BUILD)

$(BUILD)/bootstrap/.done:
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet uv py-rattler
	touch $@

$(BUILD)/conda/python%/.done: $(BUILD)/bootstrap/.done
	$(BUILD)/bootstrap/bin/python tools/install_conda.py $(@D) python=$*
	@# The package's bytecode may be stale, and a test's host cannot renew it, so it would compile in every task.
	$(@D)/bin/python -m compileall -q -x '/(test|tests|site-packages)/' $(@D)/lib/python$*
	touch $@

$(SERVERS)/.done: tests/programs.txt $(BUILD)/bootstrap/.done
	$(BUILD)/bootstrap/bin/python tools/install_conda.py $(@D) $$(cat $<)
	touch $@

$(NPM)/.done: tests/package.json $(SERVERS)/.done
	rm -rf $(@D) && mkdir -p $(@D) && cp $< $(@D)
	cd $(@D) && PATH="$(SERVERS)/bin:$(PATH)" npm install --ignore-scripts --no-audit --no-fund --cache $(BUILD)/cache/npm
	mkdir -p $(@D)/node_modules/.bin
	touch $@

.SECONDEXPANSION:
$(BUILD)/venv/2.%/.done: tests/requirements.txt $(BUILD)/conda/python$$(call get_python_version,2.$$*)/.done
	$(UV) venv --clear --python $(BUILD)/conda/python$(call get_python_version,2.$*)/bin/python $(@D)
	$(UV) pip install --compile-bytecode --python $(@D) "ansible-core==2.$*.*" -r $<
	touch $@

$(LINTERS)/.done: tools/requirements.txt $(PYTHON)/.done
	$(UV) venv --clear --python $(PYTHON)/bin/python $(@D)
	$(UV) pip install --python $(@D) -r $<
	touch $@

# galaxy-importer pins an older ansible-lint, so it cannot share the linters' environment.
$(IMPORTER)/.done: tools/requirements-importer.txt $(PYTHON)/.done
	$(UV) venv --clear --python $(PYTHON)/bin/python $(@D)
	$(UV) pip install --python $(@D) -r $<
	touch $@

# These pin libraries that ansible-core also uses, so only their programs go on the tests' PATH.
$(AWS)/.done: tests/requirements-aws.txt $(PYTHON)/.done
	$(UV) venv --clear --python $(PYTHON)/bin/python $(@D)
	$(UV) pip install --python $(@D) -r $<
	mkdir $(@D)/programs && ln -s ../bin/aws ../bin/moto_server $(@D)/programs
	touch $@

# For the benchmark's hosts: not the controller's version of Python, so that they must compile what they are sent.
$(OTHER_PYTHON)/.done: $(BUILD)/conda/python3.11/.done
	$(UV) venv --clear --python $(<D)/bin/python $(@D)
	$(UV) pip install --compile-bytecode --python $(@D) PyYAML
	touch $@

# kubernetes.core, for tests and the benchmark only, out of the community package.
$(PEERS)/.done: $(PYTHON)/.done
	$(UV) pip install --python $(PYTHON)/bin/python --no-deps --target $(@D) "ansible==15.1.*"
	touch $@
