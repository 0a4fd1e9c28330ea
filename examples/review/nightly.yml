---
# Fails if, since the last quarterly review, someone got a role or became an administrator in any way but by the grants.
# It also fails for a bound role whose rules have changed, for a cluster that cannot be read, and for a working token
# of a host that has left the inventory.
#
#   ansible-playbook -i inventory review/nightly.yml
#
# To accept what it found, run quarterly.yml again. That writes reviews/accepted.json.
- name: Look for drift
  ansible.builtin.import_playbook: kubeconfig.kit.review
  vars:
    review_since: reviews/accepted.json
    review_fail_on: [drift, left_tokens]
    review_output: [reviews/last-night.html]
