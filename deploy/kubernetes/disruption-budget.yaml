apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: taxond
  labels: {app.kubernetes.io/name: taxond}
spec:
  maxUnavailable: 1
  # An outage makes every worker unready, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: taxond}
