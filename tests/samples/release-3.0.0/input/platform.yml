---
distribute_managed_by: platform
distribute_token_lifetime: 49000d # a TokenRequest allows at most 2^32 seconds
distribute_sources:
  - {path: issuers/client-key.json}
  - {path: sources/shared.yaml, share: true}
distribute_grants:
  - {people: [ana, ben@example.com, ci], contexts: [prod], role: pod-reader}
  - {people: [ana], contexts: [prod], role: cluster-admin, suffix: oncall, until: "2150-01-01T00:00Z", reason: On call}
  - {people: [carl], contexts: [prod], role: deployer, kind: Role, namespaces: [web], until: "2150-06-30"}
  - {users: [dan], groups: [developers], contexts: [prod], role: pod-reader, namespaces: [web]}
  - {people: [ci], contexts: [shared]}
distribute_targets:
  - {person: ana}
  - {person: ben@example.com, path: ~/output//Ben, split: true}
  - {person: carl, path: ~/output/carl.yaml}
distribute_exports:
  - {person: ana, secret: {context: prod, namespace: apps, labels: {team: web}}}
  - {person: carl, name: argocd, secret: {context: prod, namespace: apps, format: argocd, name: "argocd-{context}"}}
  - {person: ana, name: no-secret, command: [sh, -c, echo no-secret >> commands.log]}
  - {person: ci, name: client-key, current_context: prod, command: [sh, -c, echo client-key >> commands.log]}
