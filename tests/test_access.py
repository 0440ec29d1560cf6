import pytest
from starlette.responses import Response
from starlette.testclient import TestClient

from reelgate.serving.access import AccessMiddleware


@pytest.mark.parametrize(
    ("token", "path", "given", "status"),
    [
        ("", "/predict", "", 403),
        ("", "/readyz", "", 200),
        ("secret", "/metrics", "", 401),
        ("secret", "/", "", 401),
        ("secret", "/metrics", "Bearer wrong", 401),
        ("secret", "/metrics", "Basic secret", 401),
        ("secret", "/metrics", "bearer secret", 200),
        ("secret", "/console/main.js", "", 200),
    ],
)
def test_beyond_loopback_it_takes_the_token(token, path, given, status):
    """No socket is opened: the client only tells the service at which address it was reached."""
    client = TestClient(AccessMiddleware(Response(), token, []), "http://192.0.2.1")
    assert client.get(path, headers={"authorization": given, "host": "localhost"}).status_code == status
