"""The adapter for Ray: a connection, what its nodes can offer, and work spread over them."""
