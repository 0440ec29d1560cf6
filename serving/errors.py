"""The HTTP status and the message for each kind of failure."""

import errno
import logging

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from reelgate.components.common.errors import ReelgateError

logger = logging.getLogger(__name__)


def retry_later(status: int, cause: str) -> HTTPException:
    return HTTPException(status, f"{cause} Try again shortly.", {"Retry-After": "2"})


def as_http(error: Exception) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, InterruptedError):
        return HTTPException(408, "It was cancelled, or its client left.")
    if isinstance(error, ReelgateError):
        return retry_later(503, str(error))
    if errno.ENOSPC in (getattr(cause, "errno", None) for cause in (error, error.__context__)):
        return retry_later(503, "The service's disk is full.")
    logger.error("A request failed", exc_info=error)
    return HTTPException(500, "This is a fault in reelgate. The service's log has the cause.")


def error_response(error: Exception) -> JSONResponse:
    error = as_http(error)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
