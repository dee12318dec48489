# One pod with its private PostgreSQL. Its volume stays when the StatefulSet is deleted.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: unironic
spec:
  replicas: 1
  serviceName: ironic
  # Else a pod that is not ready is never replaced by a corrected one.
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
