apiVersion: apps/v1
kind: Deployment # or StatefulSet: the patch's target decides
metadata:
  name: unironic
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: unironic
  template:
    metadata:
      labels:
        app.kubernetes.io/name: unironic
    spec:
      automountServiceAccountToken: false
      # A Service named unironic-something would otherwise become UNIRONIC_ variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 997
        runAsGroup: 994
        fsGroup: 994
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: unironic
          image: unironic:dev
          args: [serve]
          envFrom:
            - configMapRef: {name: unironic}
          env:
            - {name: UNIRONIC_LISTEN, value: ":6385"}
            - {name: UNIRONIC_BOOT_LISTEN, value: ":6180"}
            - {name: UNIRONIC_DATA_DIR, value: /var/lib/unironic}
            - {name: UNIRONIC_SECRET_KEY_FILE, value: /etc/unironic/key/secret.key}
            - {name: UNIRONIC_HTPASSWD_FILE, value: /etc/unironic/auth/htpasswd}
            - {name: UNIRONIC_TLS_CERT, value: /etc/unironic/tls/tls.crt}
            - {name: UNIRONIC_TLS_KEY, value: /etc/unironic/tls/tls.key}
          ports:
            - {name: api, containerPort: 6385}
            - {name: boot, containerPort: 6180}
          # Half an hour, for a long migration or PostgreSQL's crash recovery.
          startupProbe:
            httpGet: {path: /unironic/live, port: api, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 900
          # A restart would not end an outage of the database, so that fails only readiness.
          livenessProbe:
            httpGet: {path: /unironic/live, port: api, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /unironic/ready, port: api, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/unironic}
            - {name: tmp, mountPath: /tmp}
            - {name: key, mountPath: /etc/unironic/key, readOnly: true}
            - {name: auth, mountPath: /etc/unironic/auth, readOnly: true}
            - {name: tls, mountPath: /etc/unironic/tls, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: key, secret: {secretName: unironic-key, defaultMode: 0440}}
        - {name: auth, secret: {secretName: ironic-htpasswd, defaultMode: 0440}}
        - {name: tls, secret: {secretName: ironic-cert, defaultMode: 0440}}
