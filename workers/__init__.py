"""What is computed: one module per kind of job, run by Celery or by the embedded runner."""
