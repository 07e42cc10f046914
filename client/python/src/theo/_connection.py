"""What the blocking and the asyncio client share about reaching a daemon."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import quote

import grpc
from grpc_health.v1 import health_pb2

from theo._version import __version__

SERVICE = "/theo.v1.PricingService/"
GET_INFO = SERVICE + "GetInfo"
HEALTH_CHECK = "/grpc.health.v1.Health/Check"
# It names no service, as a daemon need not offer pricing.
HEALTH_REQUEST: bytes = health_pb2.HealthCheckRequest().SerializeToString()

_MAX_SHARD_BYTES = 256

FilePath = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Tls:
    """Files are in PEM format."""

    # Authorities that vouch for the daemon. None: gRPC's own list.
    ca_file: FilePath | None = None
    # The client's certificate chain and key, for mutual TLS.
    cert_file: FilePath | None = None
    key_file: FilePath | None = None
    # The name in the daemon's certificate. None: the host of the address.
    server_name: str | None = None

    def __post_init__(self) -> None:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("mutual TLS needs both cert_file and key_file")


class Deadline:
    """One time limit for all the requests of a call."""

    def __init__(self, timeout: float | None) -> None:
        self._end = None if timeout is None else time.monotonic() + timeout

    def left(self) -> float | None:
        return None if self._end is None else max(0.0, self._end - time.monotonic())


def open_channel(api: ModuleType, address: str, tls: Tls | None) -> Any:
    """`api` is grpc or grpc.aio."""
    if tls is None:
        return api.insecure_channel(_target(address), _channel_options(tls))
    files = map(_read_pem, (tls.ca_file, tls.key_file, tls.cert_file))
    credentials = grpc.ssl_channel_credentials(*files)
    return api.secure_channel(_target(address), credentials, _channel_options(tls))


def shard_metadata(key: str) -> tuple[tuple[str, str], ...]:
    return (("theo-shard", quote(key.encode()[:_MAX_SHARD_BYTES])),) if key else ()


def is_serving(response: bytes) -> bool:
    answer = health_pb2.HealthCheckResponse
    return bool(answer.FromString(response).status == answer.SERVING)


def _target(address: str) -> str:
    if address.startswith("unix:") and address != "unix:":
        return "unix:" + quote(re.sub("^/+", "/", address.removeprefix("unix:")))
    match = re.fullmatch(r"[^/]+:(\d{1,5})", address)
    if match is None or not 0 < int(match[1]) < 65536:
        raise ValueError(f"the address {address!r} is neither host:port nor unix:PATH")
    return f"dns:///{address}"


def _channel_options(tls: Tls | None) -> list[tuple[str, int | str]]:
    """The C++ client's settings; client/cpp/channel.cc gives the reasons."""
    options: dict[str, int | str] = {
        "grpc.max_receive_message_length": -1,
        "grpc.max_send_message_length": -1,
        "grpc.use_local_subchannel_pool": 1,
        "grpc.enable_retries": 0,
        "grpc.enable_http_proxy": 0,
        "grpc.http2.max_pings_without_data": 0,
        "grpc.keepalive_time_ms": 5_000,
        "grpc.keepalive_timeout_ms": 10_000,
        "grpc.http2.ping_timeout_ms": 10_000,
        "grpc.initial_reconnect_backoff_ms": 100,
        "grpc.max_reconnect_backoff_ms": 500,
        "grpc.dns_min_time_between_resolutions_ms": 1_000,
        "grpc.primary_user_agent": f"theo-python/{__version__}",
    }
    if tls and tls.server_name:
        options["grpc.ssl_target_name_override"] = tls.server_name
    return list(options.items())


def _read_pem(path: FilePath | None) -> bytes | None:
    if path is None:
        return None
    data = Path(path).read_bytes()
    if b"-----BEGIN " not in data:
        raise ValueError(f"{os.fspath(path)} is not a PEM file")
    return data
