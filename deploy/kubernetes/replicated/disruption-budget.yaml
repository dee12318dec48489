apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: unironic
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: unironic
