apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: framesift
spec:
  scheduler:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: scheduler
          image: framesift-cpu
          args: [dask, scheduler, --host=0.0.0.0]
          env:
            # The operator scales through this API. Its other way needs our version of Dask.
            - name: DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES
              value: '["distributed.http.scheduler.api", "distributed.http.health", "distributed.http.statics"]'
            # Else a job waits for ever once the last GPU worker has gone.
            - {name: DASK_DISTRIBUTED__SCHEDULER__NO_WORKERS_TIMEOUT, value: 15m}
          ports:
            - {name: tcp-comm, containerPort: 8786, protocol: TCP}
            - {name: http-dashboard, containerPort: 8787, protocol: TCP}
          readinessProbe:
            httpGet: {port: http-dashboard, path: /health}
          livenessProbe:
            httpGet: {port: http-dashboard, path: /health}
            initialDelaySeconds: 60
            timeoutSeconds: 30
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "1", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: framesift
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
        - {name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP}
  worker:
    replicas: 1
    spec:
      serviceAccountName: framesift
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: framesift-cpu
          args:
            - dask
            - worker
            - --name=$(DASK_WORKER_NAME)
            - --nthreads=1
            - --memory-limit=0 # most of it is torch's, which Dask cannot spill
            - --worker-port=8790
            - --dashboard-address=:8788
          envFrom:
            - configMapRef: {name: framesift}
            - secretRef: {name: aws, optional: true}
          env:
            # One job at a time, on all of the pod's cores.
            - {name: OMP_NUM_THREADS, value: "2"}
            - {name: MKL_NUM_THREADS, value: "2"}
            - {name: OPENBLAS_NUM_THREADS, value: "2"}
          ports:
            - {name: health, containerPort: 8788}
          startupProbe:
            httpGet: {port: health, path: /health}
            failureThreshold: 30
          livenessProbe:
            httpGet: {port: health, path: /health}
            timeoutSeconds: 30
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: kubernetes.dask.org/v1
kind: DaskAutoscaler
metadata:
  name: framesift
spec:
  cluster: framesift
  minimum: 1
  maximum: 20
---
# The autoscaler sizes only the group above. Set this one's replicas yourself.
apiVersion: kubernetes.dask.org/v1
kind: DaskWorkerGroup
metadata:
  name: framesift-gpu
spec:
  cluster: framesift
  worker:
    replicas: 0
    spec:
      serviceAccountName: framesift
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: worker
          image: framesift-cuda
          args:
            - dask
            - worker
            - --name=$(DASK_WORKER_NAME)
            - --nthreads=1
            - --memory-limit=0 # most of it is torch's, which Dask cannot spill
            - --worker-port=8790
            - --dashboard-address=:8788
            - --resources=GPU=1
          envFrom:
            - configMapRef: {name: framesift}
            - secretRef: {name: aws, optional: true}
          env:
            # One job at a time, on all of the pod's cores.
            - {name: OMP_NUM_THREADS, value: "4"}
            - {name: MKL_NUM_THREADS, value: "4"}
            - {name: OPENBLAS_NUM_THREADS, value: "4"}
          ports:
            - {name: health, containerPort: 8788}
          startupProbe:
            httpGet: {port: health, path: /health}
            failureThreshold: 30
          livenessProbe:
            httpGet: {port: health, path: /health}
            timeoutSeconds: 30
            failureThreshold: 6
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
