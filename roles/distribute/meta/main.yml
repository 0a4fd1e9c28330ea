---
galaxy_info:
  author: kubeconfig.kit contributors
  description: Gather kubeconfigs and give each account its own contexts
  license: GPL-3.0-or-later
  min_ansible_version: "2.19"
  standalone: false
allow_duplicates: true
dependencies: []
