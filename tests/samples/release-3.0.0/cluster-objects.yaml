apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: '2027-01-08T12:28:00Z'
    labels:
      kubernetes.io/metadata.name: apps
    name: apps
    uid: 555e2cff-dfe7-442f-9684-2defd1d08a11
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: '2027-01-08T12:27:58Z'
    labels:
      kubernetes.io/metadata.name: default
    name: default
    uid: b8398b3b-20dd-41c3-beb4-848aef26d852
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: '2027-01-08T12:28:00Z'
    labels:
      kubernetes.io/metadata.name: fleet
    name: fleet
    uid: 34bc9d66-7eb2-4cd0-8449-df1f852419d1
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    annotations:
      kubeconfig.kit/contexts: '["prod"]'
      kubeconfig.kit/export-namespaces: apps
      kubeconfig.kit/made: 'true'
      kubeconfig.kit/set-name: platform
      kubeconfig.kit/terms: '[{"subjects":["ServiceAccount:ana-oncall--cf9fb321a2abdc90"],"role":"cluster-admin","kind":"ClusterRole","namespaces":[""],"until":"2150-01-01T00:00:00Z","reason":"On
        call"},{"subjects":["ServiceAccount:carl"],"role":"deployer","kind":"Role","namespaces":["web"],"until":"2150-07-01T00:00:00Z","reason":""}]'
    creationTimestamp: '2027-01-08T12:28:03Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/format: '2'
      kubeconfig.kit/set: platform
      kubernetes.io/metadata.name: kit-platform
    name: kit-platform
    uid: f2856d70-68ef-49c8-b981-c86cf7b78ccf
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    annotations:
      kubeconfig.kit/contexts: '["prod"]'
      kubeconfig.kit/made: 'true'
      kubeconfig.kit/set-name: signed-token
    creationTimestamp: '2027-01-08T12:28:05Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/format: '2'
      kubeconfig.kit/set: signed-token
      kubernetes.io/metadata.name: kit-signed-token
    name: kit-signed-token
    uid: b0d69973-1d3a-431c-917c-935d1f7cb6fe
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    annotations:
      kubeconfig.kit/contexts: '["prod"]'
      kubeconfig.kit/made: 'true'
      kubeconfig.kit/set-name: static-token
    creationTimestamp: '2027-01-08T12:28:06Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/format: '2'
      kubeconfig.kit/set: static-token
      kubernetes.io/metadata.name: kit-static-token
    name: kit-static-token
    uid: fe33211c-6510-41ad-8262-2aef56612bd1
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: '2027-01-08T12:27:58Z'
    labels:
      kubernetes.io/metadata.name: kube-node-lease
    name: kube-node-lease
    uid: 89512a33-e484-49bf-8d04-910bcf7e2b86
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: '2027-01-08T12:27:58Z'
    labels:
      kubernetes.io/metadata.name: kube-public
    name: kube-public
    uid: b2908700-6461-4e7e-8720-34fb17e34e16
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: '2027-01-08T12:27:58Z'
    labels:
      kubernetes.io/metadata.name: kube-system
    name: kube-system
    uid: 10f81d7d-3fa6-4f59-9f64-2f2858da33a9
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: '2027-01-08T12:28:00Z'
    labels:
      kubernetes.io/metadata.name: web
    name: web
    uid: edda68d8-2af1-49d9-834f-0665061f74bc
  spec:
    finalizers:
    - kubernetes
  status:
    phase: Active
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    annotations:
      kubeconfig.kit/person: ana
    creationTimestamp: '2027-01-08T12:28:03Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: ana
    namespace: kit-platform
    uid: 271ce8d8-c508-40cd-8f69-31b3bb864d66
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    annotations:
      kubeconfig.kit/person: ana
      kubeconfig.kit/suffix: oncall
    creationTimestamp: '2027-01-08T12:28:03Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: ana-oncall--cf9fb321a2abdc90
    namespace: kit-platform
    uid: ce5fdbff-2069-4f34-a50f-58156e3a8949
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    annotations:
      kubeconfig.kit/person: ben@example.com
    creationTimestamp: '2027-01-08T12:28:03Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: ben-example-com--f871a76fb7b15231
    namespace: kit-platform
    uid: d367d993-9216-4706-8290-01be6f8300ed
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    annotations:
      kubeconfig.kit/person: carl
    creationTimestamp: '2027-01-08T12:28:03Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: carl
    namespace: kit-platform
    uid: 5567e98c-637d-4889-844f-806982ff98f7
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    annotations:
      kubeconfig.kit/person: ci
    creationTimestamp: '2027-01-08T12:28:03Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: ci
    namespace: kit-platform
    uid: 984f93e0-3c3d-418f-b7b9-fa9d68a523cf
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    annotations:
      kubeconfig.kit/person: signed-token
    creationTimestamp: '2027-01-08T12:28:05Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: signed-token
    name: signed-token
    namespace: kit-signed-token
    uid: 86a84cbd-df95-4686-a066-36075b1f8e8c
- apiVersion: v1
  automountServiceAccountToken: false
  kind: ServiceAccount
  metadata:
    annotations:
      kubeconfig.kit/person: static-token
    creationTimestamp: '2027-01-08T12:28:06Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: static-token
    name: static-token
    namespace: kit-static-token
    uid: ec6b9ac5-3ebe-43b5-b810-f1ff53980ce0
- apiVersion: v1
  data:
    config: eyJiZWFyZXJUb2tlbiI6ICJleUpoYkdjaU9pSkZVekkxTmlJc0ltdHBaQ0k2SW5NNFRubE9NbW80WlZwT1VFOWxXVWhRUVc1T09YVkNhMnhHYkMwelJHSnNOVGxFTW05S1l6SnBUMEVpZlEuZXlKaGRXUWlPbHNpYUhSMGNITTZMeTloY0drdWRHVnpkQ0pkTENKbGVIQWlPalUyT1RVNU1UazVNalFzSW1saGRDSTZNVGM1T1RReE1USTROQ3dpYVhOeklqb2lhSFIwY0hNNkx5OWhjR2t1ZEdWemRDSXNJbXAwYVNJNklqbGtNamN4TVRNMExUSmpaR1l0TkRsbFpDMDVaVGd4TFdVd1lUSTNNVEJsTlRFNVppSXNJbXQxWW1WeWJtVjBaWE11YVc4aU9uc2libUZ0WlhOd1lXTmxJam9pYTJsMExYQnNZWFJtYjNKdElpd2ljMlZqY21WMElqcDdJbTVoYldVaU9pSmpZWEpzTFdVek1qWmhPV015T1RnM01pSXNJblZwWkNJNklqWmxNbVJpWW1NeExXTXhNMlF0TkdReFl5MWhZVEpqTFRVeE16WXlORE0xTURRd1ppSjlMQ0p6WlhKMmFXTmxZV05qYjNWdWRDSTZleUp1WVcxbElqb2lZMkZ5YkNJc0luVnBaQ0k2SWpVMU5qZGxPVGhqTFRZek4yUXRORGc0T1MwNE5EUm1MVGd3TmprNE1tWm1PVGhtTnlKOWZTd2libUptSWpveE56azVOREV4TWpnMExDSnpkV0lpT2lKemVYTjBaVzA2YzJWeWRtbGpaV0ZqWTI5MWJuUTZhMmwwTFhCc1lYUm1iM0p0T21OaGNtd2lmUS5YZlBvbTJfWDAySU1FaXZTZk1oQXg0YjA4cnM2bE1yMUpmTTVlVzdQNlpNS0VvM1ZWSjZudmFleGswMnZvOTBQRjZ2MG55YzRycHBqU1JtVkNIN3NMZyIsICJ0bHNDbGllbnRDb25maWciOiB7ImNhRGF0YSI6ICJMUzB0TFMxQ1JVZEpUaUJEUlZKVVNVWkpRMEZVUlMwdExTMHRDazFKU1VKb2VrTkRRVk0yWjBGM1NVSkJaMGxWVURocVdsZFVSM0pyYzNZeVVsZDJZM05HYVUxclRrRkdSRXByZDBObldVbExiMXBKZW1vd1JVRjNTWGNLUldwRlVVMUJORWRCTVZWRlFYZDNTR1JIVm5wa1F6RnFXVlJCWjBaM01IbE9ha1Y1VFVScmVFMXFTVE5PVkZwaFIwRTRlVTFxU1RKTlZFVjVUVlJGZVFwTmFtTXhUbXh2ZDBWcVJWRk5RVFJIUVRGVlJVRjNkMGhrUjFaNlpFTXhhbGxVUWxwTlFrMUhRbmx4UjFOTk5EbEJaMFZIUTBOeFIxTk5ORGxCZDBWSUNrRXdTVUZDUkVJMGNXSjViMnRvVjBGSlpFSXJjbWROV2xCd1RXeExkV1ZRWjFac1VtSjBjekUwVVhWaGQweG9jR0pEVlVGcmNrNXBPR1pEYlVsVVRtMEtWVEp5UjJNelFXVnVXakJVTWxsd1ZEbFpUa0ZuUlZWcWJFVnRhbGxFUW1WTlFUaEhRVEZWWkVWM1JVSXZkMUZHVFVGTlFrRm1PSGREZDFsRVZsSXdVQXBDUVZGRVFXZEhSMDFDTUVkQk1WVmtSR2RSVjBKQ1ZGSXJMekpLWkhZd1EzZHhiM1JVUzJwcFlsbE9WREFyY1ZwbGVrRm1RbWRPVmtoVFRVVkhSRUZYQ21kQ1ZGSXJMekpLWkhZd1EzZHhiM1JVUzJwcFlsbE9WREFyY1ZwbGVrRkxRbWRuY1docmFrOVFVVkZFUVdkT1NFRkVRa1ZCYVVJMFEzQlNlRk0zV20wS2NXbFZiVVppU2xCeVFrNDNUREI2VGtORlEwZE5iV1l3U3l0T2FGTjJWbVJrZDBsblVIRXljRzB3V0Zwek5YQTJOWEZuV1RkV1UySmFZVmxqV0ZKWGFBcHpVakF5WTJ4RFkwWnlZMnB6UVc4OUNpMHRMUzB0UlU1RUlFTkZVbFJKUmtsRFFWUkZMUzB0TFMwSyJ9fQ==
    name: cHJvZA==
    namespaces: d2Vi
    server: aHR0cHM6Ly9hcGkudGVzdDo2NDQz
  kind: Secret
  metadata:
    annotations:
      kubeconfig.kit/context: prod
      kubeconfig.kit/export: argocd
      kubeconfig.kit/issued-token: sha256:ef6f75371855aaccc7d83f054a77917d
      kubeconfig.kit/keys: name,server,config,namespaces
      kubeconfig.kit/labels: argocd.argoproj.io/secret-type
      kubeconfig.kit/person: carl
      kubeconfig.kit/source: issuers/client-key.json
    creationTimestamp: '2027-01-08T12:28:04Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      argocd.argoproj.io/secret-type: cluster
      kubeconfig.kit/set: platform
    name: argocd-prod
    namespace: apps
    uid: 57aa34b1-92a2-4f1a-bdf8-45ea11dc8aea
  type: Opaque
- apiVersion: v1
  data:
    value: YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnCmNsdXN0ZXJzOgotIG5hbWU6IHByb2QKICBjbHVzdGVyOgogICAgc2VydmVyOiBodHRwczovL2FwaS50ZXN0OjY0NDMKICAgIGNlcnRpZmljYXRlLWF1dGhvcml0eS1kYXRhOiBMUzB0TFMxQ1JVZEpUaUJEUlZKVVNVWkpRMEZVUlMwdExTMHRDazFKU1VKb2VrTkRRVk0yWjBGM1NVSkJaMGxWVURocVdsZFVSM0pyYzNZeVVsZDJZM05HYVUxclRrRkdSRXByZDBObldVbExiMXBKZW1vd1JVRjNTWGNLUldwRlVVMUJORWRCTVZWRlFYZDNTR1JIVm5wa1F6RnFXVlJCWjBaM01IbE9ha1Y1VFVScmVFMXFTVE5PVkZwaFIwRTRlVTFxU1RKTlZFVjVUVlJGZVFwTmFtTXhUbXh2ZDBWcVJWRk5RVFJIUVRGVlJVRjNkMGhrUjFaNlpFTXhhbGxVUWxwTlFrMUhRbmx4UjFOTk5EbEJaMFZIUTBOeFIxTk5ORGxCZDBWSUNrRXdTVUZDUkVJMGNXSjViMnRvVjBGSlpFSXJjbWROV2xCd1RXeExkV1ZRWjFac1VtSjBjekUwVVhWaGQweG9jR0pEVlVGcmNrNXBPR1pEYlVsVVRtMEtWVEp5UjJNelFXVnVXakJVTWxsd1ZEbFpUa0ZuUlZWcWJFVnRhbGxFUW1WTlFUaEhRVEZWWkVWM1JVSXZkMUZHVFVGTlFrRm1PSGREZDFsRVZsSXdVQXBDUVZGRVFXZEhSMDFDTUVkQk1WVmtSR2RSVjBKQ1ZGSXJMekpLWkhZd1EzZHhiM1JVUzJwcFlsbE9WREFyY1ZwbGVrRm1RbWRPVmtoVFRVVkhSRUZYQ21kQ1ZGSXJMekpLWkhZd1EzZHhiM1JVUzJwcFlsbE9WREFyY1ZwbGVrRkxRbWRuY1docmFrOVFVVkZFUVdkT1NFRkVRa1ZCYVVJMFEzQlNlRk0zV20wS2NXbFZiVVppU2xCeVFrNDNUREI2VGtORlEwZE5iV1l3U3l0T2FGTjJWbVJrZDBsblVIRXljRzB3V0Zwek5YQTJOWEZuV1RkV1UySmFZVmxqV0ZKWGFBcHpVakF5WTJ4RFkwWnlZMnB6UVc4OUNpMHRMUzB0UlU1RUlFTkZVbFJKUmtsRFFWUkZMUzB0TFMwSwp1c2VyczoKLSBuYW1lOiBwcm9kCiAgdXNlcjoKICAgIHRva2VuOiBleUpoYkdjaU9pSkZVekkxTmlJc0ltdHBaQ0k2SW5NNFRubE9NbW80WlZwT1VFOWxXVWhRUVc1T09YVkNhMnhHYkMwelJHSnNOVGxFTW05S1l6SnBUMEVpZlEuZXlKaGRXUWlPbHNpYUhSMGNITTZMeTloY0drdWRHVnpkQ0pkTENKbGVIQWlPall3TXpNd01URXlPRFFzSW1saGRDSTZNVGM1T1RReE1USTROQ3dpYVhOeklqb2lhSFIwY0hNNkx5OWhjR2t1ZEdWemRDSXNJbXAwYVNJNklqTXhOamswTmpnNExXRmtaV010TkRFek55MWlNelUzTFRoaVlUZGpZbVZqTkdObE9DSXNJbXQxWW1WeWJtVjBaWE11YVc4aU9uc2libUZ0WlhOd1lXTmxJam9pYTJsMExYQnNZWFJtYjNKdElpd2ljMlZqY21WMElqcDdJbTVoYldVaU9pSmhibUV0T0RKa05ETXlPVGN3TmpGaUlpd2lkV2xrSWpvaVpqUTFObVZtTldRdE9XUm1NaTAwTm1WaUxXRmtZVGN0TW1ZMlpUaG1abUl5WmpZMkluMHNJbk5sY25acFkyVmhZMk52ZFc1MElqcDdJbTVoYldVaU9pSmhibUVpTENKMWFXUWlPaUl5TnpGalpUaGtPQzFqTlRBNExUUXdZMlF0T0dZMk9TMHpNV0l6WW1JNE5qUmtOallpZlgwc0ltNWlaaUk2TVRjNU9UUXhNVEk0TkN3aWMzVmlJam9pYzNsemRHVnRPbk5sY25acFkyVmhZMk52ZFc1ME9tdHBkQzF3YkdGMFptOXliVHBoYm1FaWZRLkZNeEFhQi0wZnVIOWdyY0F1M1dRWi15Q1VFV2w3VXo2WU82czVQQkE1YTNOWWY2aEYxdVF2bHVCS1prYmVlQTZWNloxLUU0QksyYnlaaG81OTNnNnhnCmNvbnRleHRzOgotIG5hbWU6IHByb2QKICBjb250ZXh0OgogICAgY2x1c3RlcjogcHJvZAogICAgdXNlcjogcHJvZApjdXJyZW50LWNvbnRleHQ6IHByb2QK
  kind: Secret
  metadata:
    annotations:
      kubeconfig.kit/context: prod
      kubeconfig.kit/export: ana@prod/apps
      kubeconfig.kit/issued-token: sha256:f405b05fa22d29bee132d65a15ec1e0e
      kubeconfig.kit/keys: value
      kubeconfig.kit/labels: team
      kubeconfig.kit/person: ana
      kubeconfig.kit/source: issuers/client-key.json
    creationTimestamp: '2027-01-08T12:28:04Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
      team: web
    name: prod-kubeconfig
    namespace: apps
    uid: 681199fd-9644-489c-a0c2-b89c1f3efdf4
  type: Opaque
- apiVersion: v1
  data:
    value: YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnCmN1cnJlbnQtY29udGV4dDogZWRnZS1hLWt1YmVjb25maWcKY2x1c3RlcnM6CiAgLSB7bmFtZTogZWRnZS1hLWt1YmVjb25maWcsIGNsdXN0ZXI6IHtzZXJ2ZXI6ICJodHRwczovL2VkZ2UtYS1rdWJlY29uZmlnLmV4YW1wbGUuaW52YWxpZCJ9fQpjb250ZXh0czoKICAtIHtuYW1lOiBlZGdlLWEta3ViZWNvbmZpZywgY29udGV4dDoge2NsdXN0ZXI6IGVkZ2UtYS1rdWJlY29uZmlnLCB1c2VyOiBlZGdlLWEta3ViZWNvbmZpZ319CnVzZXJzOgogIC0ge25hbWU6IGVkZ2UtYS1rdWJlY29uZmlnLCB1c2VyOiB7dG9rZW46IHRva2VuLW9mLWVkZ2UtYS1rdWJlY29uZmlnfX0K
  kind: Secret
  metadata:
    creationTimestamp: '2027-01-08T12:28:00Z'
    name: edge-a-kubeconfig
    namespace: fleet
    uid: 3731877c-d988-4a72-961b-3284bde37311
  type: Opaque
- apiVersion: v1
  data:
    value: YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnCmN1cnJlbnQtY29udGV4dDogZWRnZS1iLWt1YmVjb25maWcKY2x1c3RlcnM6CiAgLSB7bmFtZTogZWRnZS1iLWt1YmVjb25maWcsIGNsdXN0ZXI6IHtzZXJ2ZXI6ICJodHRwczovL2VkZ2UtYi1rdWJlY29uZmlnLmV4YW1wbGUuaW52YWxpZCJ9fQpjb250ZXh0czoKICAtIHtuYW1lOiBlZGdlLWIta3ViZWNvbmZpZywgY29udGV4dDoge2NsdXN0ZXI6IGVkZ2UtYi1rdWJlY29uZmlnLCB1c2VyOiBlZGdlLWIta3ViZWNvbmZpZ319CnVzZXJzOgogIC0ge25hbWU6IGVkZ2UtYi1rdWJlY29uZmlnLCB1c2VyOiB7dG9rZW46IHRva2VuLW9mLWVkZ2UtYi1rdWJlY29uZmlnfX0K
  kind: Secret
  metadata:
    creationTimestamp: '2027-01-08T12:28:00Z'
    name: edge-b-kubeconfig
    namespace: fleet
    uid: b722a56d-c912-4bdb-a873-cf8a8120f5d8
  type: Opaque
- apiVersion: v1
  data:
    value: YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnCmN1cnJlbnQtY29udGV4dDogdmlhLWNvbnRlbnQKY2x1c3RlcnM6CiAgLSB7bmFtZTogdmlhLWNvbnRlbnQsIGNsdXN0ZXI6IHtzZXJ2ZXI6ICJodHRwczovL3ZpYS1jb250ZW50LmV4YW1wbGUuaW52YWxpZCJ9fQpjb250ZXh0czoKICAtIHtuYW1lOiB2aWEtY29udGVudCwgY29udGV4dDoge2NsdXN0ZXI6IHZpYS1jb250ZW50LCB1c2VyOiB2aWEtY29udGVudH19CnVzZXJzOgogIC0ge25hbWU6IHZpYS1jb250ZW50LCB1c2VyOiB7dG9rZW46IHRva2VuLW9mLXZpYS1jb250ZW50fX0K
  kind: Secret
  metadata:
    creationTimestamp: '2027-01-08T12:28:00Z'
    name: via-content
    namespace: fleet
    uid: b0da7f97-2977-46a1-a30b-631e2f116ae7
  type: Opaque
- apiVersion: v1
  data:
    value: YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnCmN1cnJlbnQtY29udGV4dDogdmlhLWhvc3QKY2x1c3RlcnM6CiAgLSB7bmFtZTogdmlhLWhvc3QsIGNsdXN0ZXI6IHtzZXJ2ZXI6ICJodHRwczovL3ZpYS1ob3N0LmV4YW1wbGUuaW52YWxpZCJ9fQpjb250ZXh0czoKICAtIHtuYW1lOiB2aWEtaG9zdCwgY29udGV4dDoge2NsdXN0ZXI6IHZpYS1ob3N0LCB1c2VyOiB2aWEtaG9zdH19CnVzZXJzOgogIC0ge25hbWU6IHZpYS1ob3N0LCB1c2VyOiB7dG9rZW46IHRva2VuLW9mLXZpYS1ob3N0fX0K
  kind: Secret
  metadata:
    creationTimestamp: '2027-01-08T12:28:00Z'
    name: via-host
    namespace: fleet
    uid: 3eae34d9-09e0-4f13-9990-a74898a5f413
  type: Opaque
- apiVersion: v1
  data:
    value: YXBpVmVyc2lvbjogdjEKa2luZDogQ29uZmlnCmN1cnJlbnQtY29udGV4dDogd2l0aC1uYW1lCmNsdXN0ZXJzOgogIC0ge25hbWU6IHdpdGgtbmFtZSwgY2x1c3Rlcjoge3NlcnZlcjogImh0dHBzOi8vd2l0aC1uYW1lLmV4YW1wbGUuaW52YWxpZCJ9fQpjb250ZXh0czoKICAtIHtuYW1lOiB3aXRoLW5hbWUsIGNvbnRleHQ6IHtjbHVzdGVyOiB3aXRoLW5hbWUsIHVzZXI6IHdpdGgtbmFtZX19CnVzZXJzOgogIC0ge25hbWU6IHdpdGgtbmFtZSwgdXNlcjoge3Rva2VuOiB0b2tlbi1vZi13aXRoLW5hbWV9fQo=
  kind: Secret
  metadata:
    creationTimestamp: '2027-01-08T12:28:00Z'
    name: with-name
    namespace: fleet
    uid: 7e413021-635d-4d2d-9628-289002a32e6f
  type: Opaque
- apiVersion: v1
  immutable: true
  kind: Secret
  metadata:
    annotations:
      kubeconfig.kit/account-uid: 271ce8d8-c508-40cd-8f69-31b3bb864d66
      kubeconfig.kit/destination: secret
      kubeconfig.kit/host: ana@prod/apps
      kubeconfig.kit/lifetime: '4233600000'
      kubeconfig.kit/path: ana@prod/apps
      kubeconfig.kit/person: ana
      kubeconfig.kit/target: ana:ana@prod/apps
    creationTimestamp: '2027-01-08T12:28:04Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: ana-82d43297061b
    namespace: kit-platform
    uid: f456ef5d-9df2-46eb-ada7-2f6e8ffb2f66
  type: Opaque
- apiVersion: v1
  immutable: true
  kind: Secret
  metadata:
    annotations:
      kubeconfig.kit/account-uid: 271ce8d8-c508-40cd-8f69-31b3bb864d66
      kubeconfig.kit/destination: file
      kubeconfig.kit/host: workstation
      kubeconfig.kit/lifetime: '4233600000'
      kubeconfig.kit/path: ${HOME}/.kube/config
      kubeconfig.kit/person: ana
      kubeconfig.kit/target: ana:~/.kube/config
    creationTimestamp: '2027-01-08T12:28:04Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: ana-882bdc47cb8c
    namespace: kit-platform
    uid: b1bec008-741a-476c-9c2d-1ea1ac58e154
  type: Opaque
- apiVersion: v1
  immutable: true
  kind: Secret
  metadata:
    annotations:
      kubeconfig.kit/account-uid: 271ce8d8-c508-40cd-8f69-31b3bb864d66
      kubeconfig.kit/delivered: '{"content": "fd46e943c418a0047268f1254e0a2295", "key-id":
        "s8NyN2j8eZNPOeYHPAnN9uBklFl-3Dbl59D2oJc2iOA", "issuer": "https://api.test",
        "audiences": ["https://api.test"], "contexts": {"prod": "s8NyN2j8eZNPOeYHPAnN9uBklFl-3Dbl59D2oJc2iOA"}}'
      kubeconfig.kit/destination: command
      kubeconfig.kit/host: no-secret
      kubeconfig.kit/lifetime: '4233600000'
      kubeconfig.kit/path: no-secret
      kubeconfig.kit/person: ana
      kubeconfig.kit/target: ana:no-secret
    creationTimestamp: '2027-01-08T12:28:04Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: ana-dcc66e18a53c
    namespace: kit-platform
    uid: f1728449-2b7a-416f-9d08-2fb56347f4c2
  type: Opaque
- apiVersion: v1
  immutable: true
  kind: Secret
  metadata:
    annotations:
      kubeconfig.kit/account-uid: ce5fdbff-2069-4f34-a50f-58156e3a8949
      kubeconfig.kit/destination: file
      kubeconfig.kit/expires: '2149-12-31T23:58:43Z'
      kubeconfig.kit/host: workstation
      kubeconfig.kit/lifetime: '4233600000'
      kubeconfig.kit/path: ${HOME}/.kube/config
      kubeconfig.kit/person: ana
      kubeconfig.kit/target: ana:~/.kube/config
      kubeconfig.kit/until: '2150-01-01T00:00:00Z'
    creationTimestamp: '2027-01-08T12:28:04Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: ana-oncall--cf9fb321a2abdc90-082de2b503b0
    namespace: kit-platform
    uid: 4f3a5e56-3726-449c-b8d2-9ed839e6d513
  type: Opaque
- apiVersion: v1
  immutable: true
  kind: Secret
  metadata:
    annotations:
      kubeconfig.kit/account-uid: d367d993-9216-4706-8290-01be6f8300ed
      kubeconfig.kit/destination: file
      kubeconfig.kit/host: workstation
      kubeconfig.kit/lifetime: '4233600000'
      kubeconfig.kit/path: ${HOME}/output/Ben/prod.yaml
      kubeconfig.kit/person: ben@example.com
      kubeconfig.kit/target: ben@example.com:~/output/Ben
    creationTimestamp: '2027-01-08T12:28:04Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: ben-example-com--f871a76fb7b15231-fe8f7bd4f00f
    namespace: kit-platform
    uid: 0b5f62ae-cb0d-48d9-ad59-08223df9b8b2
  type: Opaque
- apiVersion: v1
  immutable: true
  kind: Secret
  metadata:
    annotations:
      kubeconfig.kit/account-uid: 5567e98c-637d-4889-844f-806982ff98f7
      kubeconfig.kit/destination: file
      kubeconfig.kit/expires: '2150-06-30T23:58:43Z'
      kubeconfig.kit/host: workstation
      kubeconfig.kit/lifetime: '4233600000'
      kubeconfig.kit/path: ${HOME}/output/carl.yaml
      kubeconfig.kit/person: carl
      kubeconfig.kit/target: carl:~/output/carl.yaml
      kubeconfig.kit/until: '2150-07-01T00:00:00Z'
    creationTimestamp: '2027-01-08T12:28:04Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: carl-409fcec58334
    namespace: kit-platform
    uid: d7798689-3895-4d54-9dac-22d944bbc441
  type: Opaque
- apiVersion: v1
  immutable: true
  kind: Secret
  metadata:
    annotations:
      kubeconfig.kit/account-uid: 5567e98c-637d-4889-844f-806982ff98f7
      kubeconfig.kit/destination: secret
      kubeconfig.kit/expires: '2150-06-30T23:58:44Z'
      kubeconfig.kit/host: argocd
      kubeconfig.kit/lifetime: '4233600000'
      kubeconfig.kit/path: argocd
      kubeconfig.kit/person: carl
      kubeconfig.kit/target: carl:argocd
      kubeconfig.kit/until: '2150-07-01T00:00:00Z'
    creationTimestamp: '2027-01-08T12:28:04Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: carl-e326a9c29872
    namespace: kit-platform
    uid: 6e2dbbc1-c13d-4d1c-aa2c-51362435040f
  type: Opaque
- apiVersion: v1
  immutable: true
  kind: Secret
  metadata:
    annotations:
      kubeconfig.kit/account-uid: 984f93e0-3c3d-418f-b7b9-fa9d68a523cf
      kubeconfig.kit/delivered: '{"content": "4f79adfb0790f16d1d2b6b2853476c05", "key-id":
        "s8NyN2j8eZNPOeYHPAnN9uBklFl-3Dbl59D2oJc2iOA", "issuer": "https://api.test",
        "audiences": ["https://api.test"], "contexts": {"prod": "s8NyN2j8eZNPOeYHPAnN9uBklFl-3Dbl59D2oJc2iOA"}}'
      kubeconfig.kit/destination: command
      kubeconfig.kit/host: client-key
      kubeconfig.kit/lifetime: '4233600000'
      kubeconfig.kit/path: client-key
      kubeconfig.kit/person: ci
      kubeconfig.kit/target: ci:client-key
    creationTimestamp: '2027-01-08T12:28:04Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: ci-262a4fb94962
    namespace: kit-platform
    uid: 11c6d1ef-2c2c-4e81-8e5b-b4890129876c
  type: Opaque
- apiVersion: v1
  immutable: true
  kind: Secret
  metadata:
    annotations:
      kubeconfig.kit/account-uid: 86a84cbd-df95-4686-a066-36075b1f8e8c
      kubeconfig.kit/delivered: '{"content": "43c4772eb52a3bbaeac6f3dab18ae730", "key-id":
        "s8NyN2j8eZNPOeYHPAnN9uBklFl-3Dbl59D2oJc2iOA", "issuer": "https://api.test",
        "audiences": ["https://api.test"], "contexts": {"prod": "s8NyN2j8eZNPOeYHPAnN9uBklFl-3Dbl59D2oJc2iOA"}}'
      kubeconfig.kit/destination: command
      kubeconfig.kit/host: signed-token
      kubeconfig.kit/lifetime: '4233600000'
      kubeconfig.kit/path: signed-token
      kubeconfig.kit/person: signed-token
      kubeconfig.kit/target: signed-token:signed-token
    creationTimestamp: '2027-01-08T12:28:06Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: signed-token
    name: signed-token-6ba03baad743
    namespace: kit-signed-token
    uid: ba2650d5-58f8-452c-b467-026bd367a170
  type: Opaque
- apiVersion: v1
  immutable: true
  kind: Secret
  metadata:
    annotations:
      kubeconfig.kit/account-uid: ec6b9ac5-3ebe-43b5-b810-f1ff53980ce0
      kubeconfig.kit/delivered: '{"content": "3d1c01071e6a6cd30ffff2fd756a9eed", "key-id":
        "s8NyN2j8eZNPOeYHPAnN9uBklFl-3Dbl59D2oJc2iOA", "issuer": "https://api.test",
        "audiences": ["https://api.test"], "contexts": {"prod": "s8NyN2j8eZNPOeYHPAnN9uBklFl-3Dbl59D2oJc2iOA"}}'
      kubeconfig.kit/destination: command
      kubeconfig.kit/host: static-token
      kubeconfig.kit/lifetime: '4233600000'
      kubeconfig.kit/path: static-token
      kubeconfig.kit/person: static-token
      kubeconfig.kit/target: static-token:static-token
    creationTimestamp: '2027-01-08T12:28:06Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: static-token
    name: static-token-8102e4d21146
    namespace: kit-static-token
    uid: 8133c3d9-8776-4197-97a9-62c52655c2d3
  type: Opaque
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    annotations:
      rbac.authorization.kubernetes.io/autoupdate: 'true'
    creationTimestamp: '2027-01-08T12:27:59Z'
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: cluster-admin
    uid: d0d69951-a7dd-4e29-86fb-db72eb84bbcb
  rules:
  - apiGroups:
    - '*'
    resources:
    - '*'
    verbs:
    - '*'
  - nonResourceURLs:
    - '*'
    verbs:
    - '*'
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    creationTimestamp: '2027-01-08T12:28:00Z'
    name: pod-reader
    uid: 6750c394-8d17-4a7d-bec2-6c5d66bae176
  rules:
  - apiGroups:
    - ''
    resources:
    - pods
    verbs:
    - list
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    annotations:
      rbac.authorization.kubernetes.io/autoupdate: 'true'
    creationTimestamp: '2027-01-08T12:27:59Z'
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:basic-user
    uid: 4eb49516-7dbc-4e73-978c-f4ec159240a3
  rules:
  - apiGroups:
    - authorization.k8s.io
    resources:
    - selfsubjectaccessreviews
    - selfsubjectrulesreviews
    verbs:
    - create
  - apiGroups:
    - authentication.k8s.io
    resources:
    - selfsubjectreviews
    verbs:
    - create
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    creationTimestamp: '2027-01-08T12:28:00Z'
    name: deployer
    namespace: web
    uid: 73e308c0-99d6-4962-a22a-0d182ab6aa30
  rules:
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - create
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      rbac.authorization.kubernetes.io/autoupdate: 'true'
    creationTimestamp: '2027-01-08T12:27:59Z'
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: cluster-admin
    uid: 6d3694e1-a359-4ddd-ab97-6178bf1f2b3c
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: cluster-admin
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:masters
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: '2027-01-08T12:28:03Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: kit-platform:ana-oncall--cf9fb321a2abdc90:clusterrole:cluster-admin
    uid: 60ea07ca-13d2-4e23-b76d-716b79b17d8c
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: cluster-admin
  subjects:
  - kind: ServiceAccount
    name: ana-oncall--cf9fb321a2abdc90
    namespace: kit-platform
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: '2027-01-08T12:28:03Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: kit-platform:ana:clusterrole:pod-reader
    uid: bba4e11c-f317-489f-83fd-a9598cce15e6
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: pod-reader
  subjects:
  - kind: ServiceAccount
    name: ana
    namespace: kit-platform
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: '2027-01-08T12:28:03Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: kit-platform:ben-example-com--f871a76fb7b15231:clusterrole:pod-reader
    uid: 5b3281ea-efd0-4c7c-9570-a47b0ea27a76
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: pod-reader
  subjects:
  - kind: ServiceAccount
    name: ben-example-com--f871a76fb7b15231
    namespace: kit-platform
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: '2027-01-08T12:28:03Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: kit-platform:ci:clusterrole:pod-reader
    uid: 0e0589d8-fa7b-49d1-9c49-78caf7369db0
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: pod-reader
  subjects:
  - kind: ServiceAccount
    name: ci
    namespace: kit-platform
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: '2027-01-08T12:28:05Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: signed-token
    name: kit-signed-token:signed-token:clusterrole:pod-reader
    uid: debdf161-6b9b-457e-89c2-a906fe9328d4
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: pod-reader
  subjects:
  - kind: ServiceAccount
    name: signed-token
    namespace: kit-signed-token
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: '2027-01-08T12:28:06Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: static-token
    name: kit-static-token:static-token:clusterrole:pod-reader
    uid: f8361d8d-da1d-471f-a602-c5ee5fb14128
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: pod-reader
  subjects:
  - kind: ServiceAccount
    name: static-token
    namespace: kit-static-token
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    annotations:
      rbac.authorization.kubernetes.io/autoupdate: 'true'
    creationTimestamp: '2027-01-08T12:27:59Z'
    labels:
      kubernetes.io/bootstrapping: rbac-defaults
    name: system:basic-user
    uid: e1292c89-1b43-4b43-bb55-84b4929f7e2c
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: system:basic-user
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    creationTimestamp: '2027-01-08T12:28:00Z'
    name: unmanaged
    uid: 9e2688d0-f210-46aa-8e7e-7e3489108093
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: cluster-admin
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: eve
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    creationTimestamp: '2027-01-08T12:28:03Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: kit-platform:_shared:clusterrole:pod-reader
    namespace: web
    uid: ac8b138e-76b1-4e4a-b27a-59fea2695ab5
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: pod-reader
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: developers
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: dan
- apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    creationTimestamp: '2027-01-08T12:28:03Z'
    labels:
      app.kubernetes.io/managed-by: kubeconfig.kit
      kubeconfig.kit/set: platform
    name: kit-platform:carl:role:deployer
    namespace: web
    uid: c79a29f2-be01-4061-aa69-3c58d558e102
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: deployer
  subjects:
  - kind: ServiceAccount
    name: carl
    namespace: kit-platform
