apiVersion: v1
kind: Namespace
metadata:
  name: framesift
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# For all that reads the bucket. It has no rights in the cluster. Bind a cloud role to it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: framesift
automountServiceAccountToken: false
