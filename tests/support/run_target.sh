#!/usr/bin/env bash
# Runs the pytest files of the integration target in the current directory.
set -eu
export PYTHONPATH="${ANSIBLE_COLLECTIONS_PATH}"
exec "${ANSIBLE_TEST_PYTHON_INTERPRETER}" -m pytest -q -rfEs -c /dev/null --rootdir . -p no:cacheprovider \
    -W "ignore:DSA is deprecated" -p ansible_collections.kubeconfig.kit.tests.support.fixtures \
    -p ansible_collections.kubeconfig.kit.tests.support.skips "$@" .
