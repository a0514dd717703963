apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nothing-but-dns
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: postgres
spec:
  podSelector:
    matchLabels: {app: postgres}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: prefect-server}
      ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: prefect-server
spec:
  podSelector:
    matchLabels: {app: prefect-server}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: app, operator: In, values: [flow-run, prefect-worker, watcher]}
      ports: [{port: 4200}]
  egress:
    - to:
        - podSelector:
            matchLabels: {app: postgres}
      ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: prefect-clients
spec:
  podSelector:
    matchExpressions:
      - {key: app, operator: In, values: [flow-run, prefect-worker, watcher]}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app: prefect-server}
      ports: [{port: 4200}]
    - ports: [{port: 443}] # S3, SQS and STS
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: prefect-worker
spec:
  podSelector:
    matchLabels: {app: prefect-worker}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}, {port: 6443}] # the Kubernetes API
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: flow-runs
spec:
  podSelector:
    matchLabels: {app: flow-run}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {dask.org/cluster-name: framesift}
      ports: [{port: 8786}, {port: 8790}]
---
# Whoever reaches Dask can run code on it. This policy is all that guards it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: dask
spec:
  podSelector: &dask
    matchLabels: {dask.org/cluster-name: framesift}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: *dask
    - from:
        - podSelector:
            matchLabels: {app: flow-run}
      ports: [{port: 8786}, {port: 8790}]
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: dask-operator}
      ports: [{port: 8786}, {port: 8787}]
  egress:
    - to:
        - podSelector: *dask
    - ports: [{port: 443}] # S3 and STS
