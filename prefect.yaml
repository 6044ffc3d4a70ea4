# Deployments for a team's own Prefect server and work pool. From this folder:
#
#   HIPPO_WORK_POOL=my-pool prefect deploy --all
#
# Workers need Hippo installed, and the ledger's HIPPO_* settings in their own environment. See docs/orchestration.md.
name: hippo

# The flows come from the installed package, so there is no code to fetch. Without a step, Prefect would send the
# workers to this folder, which they don't have.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /

definitions:
  work_pool: &work_pool
    name: "{{ $HIPPO_WORK_POOL }}"
    job_variables:
      env:
        # The trigger below answers only to this name. Give it also to what publishes outside the pool.
        HIPPO_LEDGER_NAME: &ledger "{{ $HIPPO_WORK_POOL }}"
        DO_NOT_TRACK: "1"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
        # Names of blocks, to use in place of the workers' own HIPPO_DATABASE_URL and AWS credentials:
        # HIPPO_DATABASE_BLOCK: hippo-ledger
        # HIPPO_AWS_BLOCK: hippo-storage

deployments:
  - name: team
    entrypoint: flows.claims.claims_pipeline
    work_pool: *work_pool
    schedules:
      - slug: nightly
        cron: 0 2 * * *
        timezone: UTC
        active: false # turn it on here: each `prefect deploy` overwrites the UI's choice

  - name: team
    entrypoint: flows.qa.qa_checkpoint
    work_pool: *work_pool

  - name: team
    entrypoint: flows.qa.qa_claims
    work_pool: *work_pool
    triggers:
      - expect: [hippo.revision.published]
        match:
          hippo.ledger: *ledger
        parameters:
          revision: "{{ event.payload.revision }}"
