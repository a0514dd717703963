apiVersion: v1
kind: ServiceAccount
metadata:
  name: prefect-worker
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: prefect-worker
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, delete, list, watch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/log] # of a run that crashed
    verbs: [get]
  - apiGroups: [""]
    resources: [events] # kopf, which watches the pods, posts its warnings
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: prefect-worker
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: prefect-worker}
subjects:
  - {kind: ServiceAccount, name: prefect-worker}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: prefect-worker
spec:
  selector:
    matchLabels: {app: prefect-worker}
  template:
    metadata:
      labels: {app: prefect-worker}
    spec:
      serviceAccountName: prefect-worker
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: register
          image: framesift-cpu
          workingDir: /opt/framesift
          args:
            - sh
            - -ec
            - |
              prefect work-pool create framesift --type kubernetes --overwrite --no-prompt --base-job-template /etc/framesift/job-template.json
              prefect deploy --all --no-prompt
          envFrom:
            - configMapRef: {name: framesift}
          env:
            - {name: FRAMESIFT_IMAGE, value: set-by-kustomize}
            - {name: PREFECT_API_URL, value: "http://prefect:4200/api"}
            - name: PREFECT_API_AUTH_STRING
              valueFrom:
                secretKeyRef: {name: prefect, key: auth}
          resources: &resources
            requests: {cpu: 100m, memory: 512Mi}
            limits: {cpu: "1", memory: 1Gi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: job-template, mountPath: /etc/framesift}
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: worker
          image: framesift-cpu
          args: [prefect, worker, start, --pool=framesift, --type=kubernetes, --with-healthcheck]
          env:
            - {name: PREFECT_API_URL, value: "http://prefect:4200/api"}
            - name: PREFECT_API_AUTH_STRING
              valueFrom:
                secretKeyRef: {name: prefect, key: auth}
            # Without these two, the password would be written into every job.
            - {name: PREFECT_INTEGRATIONS_KUBERNETES_WORKER_API_AUTH_STRING_SECRET_NAME, value: prefect}
            - {name: PREFECT_INTEGRATIONS_KUBERNETES_WORKER_API_AUTH_STRING_SECRET_KEY, value: auth}
            - name: PREFECT_INTEGRATIONS_KUBERNETES_OBSERVER_NAMESPACES
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - {name: health, containerPort: 8080}
          startupProbe:
            httpGet: &health {port: health, path: /health}
            failureThreshold: 30
          livenessProbe: {httpGet: *health, timeoutSeconds: 10}
          resources: *resources
          securityContext: *confined
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: job-template, configMap: {name: job-template}}
        - {name: tmp, emptyDir: {}}
