apiVersion: apps/v1
kind: Deployment
metadata:
  name: watcher
spec:
  selector:
    matchLabels: {app: watcher}
  template:
    metadata:
      labels: {app: watcher}
    spec:
      serviceAccountName: framesift
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        # It has no probe: it outlasts every fault, and the sweep finds whatever it misses.
        - name: watcher
          image: framesift-cpu
          args: [framesift, watch, $(FRAMESIFT_INBOX), --exports=$(FRAMESIFT_EXPORTS)]
          envFrom:
            - configMapRef: {name: framesift}
            - secretRef: {name: aws, optional: true}
          env:
            - {name: PREFECT_API_URL, value: "http://prefect:4200/api"}
            - name: PREFECT_API_AUTH_STRING
              valueFrom:
                secretKeyRef: {name: prefect, key: auth}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {cpu: 500m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
