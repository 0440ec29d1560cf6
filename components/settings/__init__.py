"""The settings of params.yaml, and what each stage of the pipeline takes from them."""
