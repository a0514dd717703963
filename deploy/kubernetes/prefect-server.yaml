apiVersion: v1
kind: Service
metadata:
  name: prefect
spec:
  selector: {app: prefect-server}
  ports:
    - {name: http, port: 4200}
---
# Prefect keeps the leases of concurrency limits in memory unless told otherwise. A slot whose
# lease is lost in a restart is never freed, and its deployment would never run again.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: prefect-home
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: prefect-server
spec:
  strategy: {type: Recreate} # a second server would need Redis
  selector:
    matchLabels: {app: prefect-server}
  template:
    metadata:
      labels: {app: prefect-server}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set PREFECT_ variables
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: framesift-cpu
          args: [prefect, server, start, --host=0.0.0.0, --port=4200]
          env:
            - {name: PREFECT_HOME, value: /data/prefect}
            - {name: PREFECT_UI_API_URL, value: /api}
            - name: PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE
              value: prefect.server.concurrency.lease_storage.filesystem
            - {name: PREFECT_SERVER_DATABASE_DRIVER, value: postgresql+asyncpg}
            - {name: PREFECT_SERVER_DATABASE_HOST, value: postgres}
            - {name: PREFECT_SERVER_DATABASE_PORT, value: "5432"}
            - {name: PREFECT_SERVER_DATABASE_NAME, value: prefect}
            - {name: PREFECT_SERVER_DATABASE_USER, value: prefect}
            - name: PREFECT_SERVER_DATABASE_PASSWORD
              valueFrom:
                secretKeyRef: {name: prefect, key: database-password}
            - name: PREFECT_SERVER_API_AUTH_STRING
              valueFrom:
                secretKeyRef: {name: prefect, key: auth}
          ports:
            - {name: http, containerPort: 4200}
          startupProbe:
            httpGet: {port: http, path: /api/health}
            failureThreshold: 60
          readinessProbe:
            httpGet: {port: http, path: /api/ready}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {port: http, path: /api/health}
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "1", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /data/prefect}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: home, persistentVolumeClaim: {claimName: prefect-home}}
        - {name: tmp, emptyDir: {}}
