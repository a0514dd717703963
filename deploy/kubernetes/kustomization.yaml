# Set the images and the URLs, make the secrets, and apply: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: framesift

images:
  - name: framesift-cpu
    newName: registry.example.com/framesift
    newTag: cpu
  - name: framesift-cuda
    newName: registry.example.com/framesift
    newTag: cuda

configMapGenerator:
  - name: framesift
    literals:
      - FRAMESIFT_INBOX=s3://your-bucket/inbox
      - FRAMESIFT_STORE=s3://your-bucket/store
      - FRAMESIFT_EXPORTS=s3://your-bucket/exports
      - FRAMESIFT_SCHEDULER=tcp://framesift-scheduler:8786
      - AWS_DEFAULT_REGION=us-east-1
      - AWS_EC2_METADATA_DISABLED=true
    options:
      disableNameSuffixHash: true # the job template and the Dask resources name it
  - name: job-template
    files:
      - job-template.json

resources:
  - namespace.yaml
  - network-policies.yaml
  - postgres.yaml
  - prefect-server.yaml
  - prefect-worker.yaml
  - watcher.yaml
  - dask.yaml

# Flow runs use the image that their deployments were registered from.
replacements:
  - source:
      kind: Deployment
      name: prefect-worker
      fieldPath: spec.template.spec.containers.0.image
    targets:
      - select:
          kind: Deployment
          name: prefect-worker
        fieldPaths:
          - spec.template.spec.initContainers.0.env.[name=FRAMESIFT_IMAGE].value
