apiVersion: v1
kind: Service
metadata:
  name: ironic
spec:
  # BMCs and machines are outside the cluster.
  type: LoadBalancer
  # The history then names the real client.
  externalTrafficPolicy: Local
  selector:
    app.kubernetes.io/name: unironic
  ports:
    - {name: api, port: 6385, targetPort: api}
    - {name: boot, port: 6180, targetPort: boot}
