# What both forms share: the Service, the settings and the pod.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
configMapGenerator:
  - name: unironic
    envs: [settings.env]
patches:
  - path: pod.yaml
    target: {kind: StatefulSet|Deployment, name: unironic}
