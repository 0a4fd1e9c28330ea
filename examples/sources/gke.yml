---
# Log in with gcloud first. It writes to a private file, so it neither reads nor changes your own kubeconfig.
- name: Add a GKE cluster to your kubeconfig, under a short name
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Install the context search
      kubeconfig.kit.config:
        managed_by: gke
        prune: true
        sources:
          - command: [gcloud, container, clusters, get-credentials, search, --location, europe-west1]
            name: search
