"""Pages and folders on stored models."""
