---
namespace: kubeconfig
name: kit
version: 3.0.0
readme: README.md
authors:
  - kubeconfig.kit contributors
description: Give each person their own Kubernetes identity, and edit, review and distribute kubeconfig files safely
license:
  - GPL-3.0-or-later
tags: [kubernetes, kubeconfig, kubectl, cloud, security, tools]
# Galaxy's importer demands a URL here. The project has no public home yet, so this is a reserved example name.
repository: https://example.com/kubeconfig.kit
build_ignore:
  - .build
  - .ci
  - .github
  - .gitignore
  - .ansible
  - .*_cache
  - .hypothesis
  - .venv
  - "*.tar.gz"
  - Makefile
  - pyproject.toml
  - benchmarks
  - tests
  - tools
