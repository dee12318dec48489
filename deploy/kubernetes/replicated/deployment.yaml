# Each pod has all three roles. They share nothing but the PostgreSQL in the Secret unironic-database.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: unironic
spec:
  replicas: 3
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: unironic
      containers:
        - name: unironic
          env:
            - name: UNIRONIC_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: unironic-database, key: url}
          lifecycle:
            # Lets the Service take the pod out before its ports close.
            preStop:
              exec:
                command: [sleep, "10"]
      volumes:
        # Only the download cache.
        - {name: data, emptyDir: {sizeLimit: 20Gi}}
