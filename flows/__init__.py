"""The Prefect flow, and the pipeline stages that it runs."""
