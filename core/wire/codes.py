"""Stable error codes: the same failure has the same name on every protocol."""

from enum import StrEnum
from typing import Literal

Failure = Literal["connect", "tls", "timeout", "reset", "protocol", "limit", "overrun"]
"""How an exchange broke off. `limit` and `overrun` mean that seatrial closed it."""


class WireError(Exception):
    def __init__(self, failure: Failure, detail: str) -> None:
        super().__init__(detail)
        self.failure = failure


class ErrorCode(StrEnum):
    MODEL_NOT_FOUND = "MODEL_NOT_FOUND"
    INVALID_REQUEST = "PROVIDER_INVALID_REQUEST"
    AUTH_FAILED = "PROVIDER_AUTH_FAILED"
    TIMEOUT = "PROVIDER_TIMEOUT"
    RATE_LIMITED = "PROVIDER_RATE_LIMITED"
    UNAVAILABLE = "PROVIDER_UNAVAILABLE"
    INVALID_RESPONSE = "PROVIDER_INVALID_RESPONSE"
    STREAM_TRUNCATED = "PROVIDER_STREAM_TRUNCATED"


_BY_STATUS = {
    400: ErrorCode.INVALID_REQUEST,
    401: ErrorCode.AUTH_FAILED,
    403: ErrorCode.AUTH_FAILED,
    404: ErrorCode.MODEL_NOT_FOUND,
    408: ErrorCode.TIMEOUT,
    413: ErrorCode.INVALID_REQUEST,
    422: ErrorCode.INVALID_REQUEST,
    429: ErrorCode.RATE_LIMITED,
}


def code_for_status(status: int) -> ErrorCode:
    return _BY_STATUS.get(status, ErrorCode.UNAVAILABLE)
