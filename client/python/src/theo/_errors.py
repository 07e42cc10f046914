"""What is raised where a call could not run."""

import grpc


class Error(Exception):
    """The daemon refused a whole request, or could not be reached."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"


def error_of(code: grpc.StatusCode, details: str | None, address: str) -> Error:
    """Names the address where the daemon was out of reach."""
    if code == grpc.StatusCode.UNAVAILABLE:
        return Error(code, f"{address} is unavailable: {details}")
    return Error(code, details or "")


def code_of(number: int) -> grpc.StatusCode:
    return next((c for c in grpc.StatusCode if c.value[0] == number), grpc.StatusCode.UNKNOWN)


def data_loss(what: str) -> Error:
    return Error(grpc.StatusCode.DATA_LOSS, f"the daemon sent {what}")
