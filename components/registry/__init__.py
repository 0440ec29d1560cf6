"""Model versions, their history, and their copy in the remote."""
