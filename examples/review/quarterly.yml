---
# A page and a spreadsheet for the auditor, with what has changed since the review before.
#
#   ansible-playbook -i inventory review/quarterly.yml -e quarter=2027-Q1
#   ansible-playbook -i inventory review/quarterly.yml -e quarter=2027-Q2 -e review_since=reviews/2027-Q1.json
- name: Review the quarter
  ansible.builtin.import_playbook: kubeconfig.kit.review
  vars:
    review_expiry_days: 92
    review_output:
      - reviews/{{ quarter }}.html
      - reviews/{{ quarter }}.csv
      - reviews/{{ quarter }}.json
      - reviews/accepted.json # what nightly.yml compares with
