apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: baremetal-operator-system
resources:
  - statefulset.yaml
components:
  - ../common
  # - ../stopped
images:
  - {name: unironic, newName: unironic, newTag: dev}
