---
# Cluster API keeps each workload cluster's admin kubeconfig in the Secret NAME-kubeconfig.
# Each run finds the clusters that exist now. Their admin keys stay on the controller, and Ana gets tokens of her own.
- name: Give Ana a view of every workload cluster
  hosts: localhost
  gather_facts: false
  roles:
    - role: kubeconfig.kit.distribute
      distribute_managed_by: fleet
      distribute_sources:
        - path: ~/.kube/management.yaml  # only the way in
          secret: {namespace: fleet, name: "*-kubeconfig"}
          name: "{stem}"
      distribute_grants:
        - {people: [ana], contexts: ["*"], role: view}
      distribute_targets:
        - {person: ana, path: ~/.kube/ana.yaml}
