"""The Prefect flows, and the stages of the pipeline. Start reading at retrain.py."""
