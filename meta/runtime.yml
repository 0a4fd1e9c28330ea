---
requires_ansible: ">=2.19.0"
action_groups:
  all: [cluster, user, context, config, info, access, access_info, audit_info, tidy]
