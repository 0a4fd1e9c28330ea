#!/usr/bin/env bash
exec "${ANSIBLE_COLLECTIONS_PATH}/ansible_collections/kubeconfig/kit/tests/support/run_target.sh" "$@"
