# A kubeconfig as `aws eks update-kubeconfig` writes it. Its CA was made for this example, and no such cluster exists.
apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJXRENCLzZBREFnRUNBaFJXZm1BTVNpK3JjZFpsK3c1L1FPbHR0NUR0Z1RBS0JnZ3Foa2pPUFFRREFqQVoKTVJjd0ZRWURWUVFEREE1bGVHRnRjR3hsTFdWcmN5MWpZVEFnRncweU5UQXhNREV3TURBd01EQmFHQTh5TVRJMQpNREV3TVRBd01EQXdNRm93R1RFWE1CVUdBMVVFQXd3T1pYaGhiWEJzWlMxbGEzTXRZMkV3V1RBVEJnY3Foa2pPClBRSUJCZ2dxaGtqT1BRTUJCd05DQUFRejJ3Z0FTRUQ2Y0xkMkg0TmxlMFhwZ3FZTTdvTU5ZNEhiM2VKMVlLS2YKZkNRc3ArczBMVm9DV1JhL21FZk5ZS3F1SndYRnAzRFN2bCs5OWpKOUI2RFBveU13SVRBUEJnTlZIUk1CQWY4RQpCVEFEQVFIL01BNEdBMVVkRHdFQi93UUVBd0lCaGpBS0JnZ3Foa2pPUFFRREFnTklBREJGQWlBWmhyM2swOG9WCm1kbjhXUkVsYnZnTEdzeklxVnF0NERvamYzRE56YW80MVFJaEFLQ2VxdGlMREdVZmtvQk5wTDNkT0Y4UDdkRE8KZW5sUGJuSTh6YVdwUS96YwotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
    server: https://0A1B2C.eks.example.invalid
  name: arn:aws:eks:eu-west-1:000011112222:cluster/otter
contexts:
- context:
    cluster: arn:aws:eks:eu-west-1:000011112222:cluster/otter
    user: arn:aws:eks:eu-west-1:000011112222:cluster/otter
  name: arn:aws:eks:eu-west-1:000011112222:cluster/otter
current-context: arn:aws:eks:eu-west-1:000011112222:cluster/otter
kind: Config
preferences: {}
users:
- name: arn:aws:eks:eu-west-1:000011112222:cluster/otter
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      args:
      - --region
      - eu-west-1
      - eks
      - get-token
      - --cluster-name
      - otter
      - --output
      - json
      command: aws
      env:
      - name: AWS_PROFILE
        value: fake-profile
