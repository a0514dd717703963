# The deployments of `framesift serve`, for a work pool: prefect deploy --all
# The FRAMESIFT_ variables are read as you deploy. See docs/kubernetes.md.
name: framesift

# framesift is installed where the flows run, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /tmp

definitions:
  work_pool: &work_pool
    name: framesift
    job_variables:
      image: "{{ $FRAMESIFT_IMAGE }}"
  store_only: &store_only
    job:
      store: "{{ $FRAMESIFT_STORE }}"
    scheduler: "{{ $FRAMESIFT_SCHEDULER }}"

deployments:
  - name: pool
    entrypoint: framesift.flows.ingesting.ingest_flow
    work_pool: *work_pool
    concurrency_limit: 1
    parameters:
      job:
        inbox: "{{ $FRAMESIFT_INBOX }}"
        store: "{{ $FRAMESIFT_STORE }}"
        exports: "{{ $FRAMESIFT_EXPORTS }}"
        fps: 1
      scheduler: "{{ $FRAMESIFT_SCHEDULER }}"
    schedules:
      - interval: 300
    triggers:
      - name: framesift.files.arrived
        expect: [framesift.files.arrived]
        within: 10
        schedule_after: 10

  - name: pool
    entrypoint: framesift.flows.selecting.select_flow
    work_pool: *work_pool
    concurrency_limit: 1
    parameters:
      job:
        store: "{{ $FRAMESIFT_STORE }}"
        exports: "{{ $FRAMESIFT_EXPORTS }}"
        budget: "50"
      scheduler: "{{ $FRAMESIFT_SCHEDULER }}"
    schedules:
      - cron: 0 6 * * *
        timezone: UTC

  - name: pool
    entrypoint: framesift.flows.retraining.train_flow
    work_pool: *work_pool
    concurrency_limit: 1
    parameters: *store_only
    triggers:
      - name: framesift.labels.arrived
        expect: [framesift.labels.arrived]
        within: 10
        schedule_after: 10

  - name: pool
    entrypoint: framesift.flows.federated.federated_flow
    work_pool: *work_pool
    concurrency_limit: 1
    parameters: *store_only

  - name: pool
    entrypoint: framesift.flows.compacting.compact_flow
    work_pool: *work_pool
    concurrency_limit: 1
    parameters: *store_only
    schedules:
      - interval: 3600
