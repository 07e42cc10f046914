"""Checks every #include against the dependency rules of docs/architecture.md."""

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

Sources = Mapping[str, str]  # Text by path from the project's root.

ROOTS = ("client", "cuda_kernels", "engine", "server")
SUFFIXES = (".h", ".cc", ".cuh", ".cu")

NUMERICS = ("engine/numerics/",)
BASE = (*NUMERICS, "engine/host/", "absl/")
SIMD = ("hwy/", "tbb/", "oneapi/")
PRICING = ("engine/pricing/", "engine/cpu/", "engine/dispatch/")
GENERATED = ("theo/v1/", "google/")
GRPC = ("grpc/", "grpcpp/")
CUDA = ("cuda_kernels/runtime/", "cuda.h", "cuda/", "cuda_runtime", "cuda_pipeline")
CLIENT = ("theo/", "absl/", *GENERATED)
TOOL = (*CLIENT, "CLI/", "nlohmann/")
DAEMON = ("engine/", "server/rpc/", "server/admin/", "absl/", "spdlog/")

# What the files under a path may include besides their own folder's and the system's headers. The
# longest path that matches decides.
MAY_USE: dict[str, tuple[str, ...]] = {
    "engine/numerics/": (),
    "engine/host/": ("absl/",),
    "engine/pricing/": (*BASE, "hwy/"),
    "engine/cpu/": (*BASE, *SIMD, "engine/pricing/"),
    "engine/dispatch/": (*BASE, *PRICING),
    "engine/jobs/": (*BASE, *SIMD),
    "engine/linear/": (*BASE, *SIMD, "Eigen/"),
    "engine/gas/": (*BASE, *SIMD),
    "cuda_kernels/runtime/": (*BASE, *CUDA),
    "cuda_kernels/pricing/": (*BASE, *CUDA, "engine/pricing/"),
    "cuda_kernels/linear/": (*BASE, *CUDA, "engine/linear/"),
    "cuda_kernels/gas/": (*BASE, *CUDA, "engine/gas/"),
    "server/": (*DAEMON, "CLI/"),
    "server/main.cc": (*DAEMON, "cuda_kernels/"),
    "server/admin/": (*BASE, *PRICING, "httplib.h", "prometheus/", "spdlog/"),
    # It takes over the logs of gRPC and protobuf.
    "server/admin/logging.cc": (*BASE, "spdlog/", "grpc/support/", "google/protobuf/stubs/"),
    "server/rpc/": (*DAEMON, *GENERATED, *GRPC, "openssl/"),
    # theo-gas-mpi is client and server in one process, with no transport between them.
    "server/mpi/": (
        *BASE,
        *SIMD,
        *GENERATED,
        "engine/gas/",
        "server/rpc/gas_",
        "client/cli/",
        "CLI/",
        "mpi.h",
    ),
    "server/mpi/gpu.cc": (*BASE, *CUDA, "engine/gas/", "cuda_kernels/gas/"),
    "client/cpp/": (*CLIENT, *GRPC),
    "client/probe/": TOOL,
    "client/cli/": (*TOOL, "client/probe/", "client/cli/", "csv.h", "re2/", "zlib.h"),
}

STANDARD = re.compile(r"\w+")
POSIX = re.compile(
    r"(arpa|linux|netinet|sys)/.*"
    r"|(fcntl|iconv|malloc|netdb|poll|pthread|sched|semaphore|spawn|unistd|\w*mmintrin)\.h"
)
NEVER_ALLOCATE = {"algorithm", "array", "bit", "cmath", "cstddef", "cstdint", "limits"}
NEVER_ALLOCATE |= {"numbers", "span", "tuple", "type_traits", "utility"}


def includes(text: str) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*["<]([^">]+)[">]', text, re.MULTILINE)


def is_allowed(path: str, header: str) -> bool:
    if path.startswith(NUMERICS):
        return header in NEVER_ALLOCATE or header.startswith(NUMERICS)
    if STANDARD.fullmatch(header) or POSIX.fullmatch(header):
        return True
    rule = max((rule for rule in MAY_USE if path.startswith(rule)), key=len, default=None)
    if rule is None:
        return False
    return Path(header).parent == Path(path).parent or header.startswith(MAY_USE[rule])


def seen_by(path: str, sources: Sources) -> set[str]:
    """Every header that a file includes, at any depth within the project."""
    seen: set[str] = set()
    pending = [path]
    while pending:
        fresh = set(includes(sources.get(pending.pop(), ""))) - seen
        seen |= fresh
        pending += fresh
    return seen


def violations(sources: Sources) -> Iterator[str]:
    for path, text in sorted(sources.items()):
        for header in includes(text):
            if not is_allowed(path, header):
                yield f"{path} may not include {header}"
        if path.endswith(".cu"):
            for header in sorted(seen_by(path, sources)):
                if not (header in sources or header in NEVER_ALLOCATE or header.startswith(CUDA)):
                    yield f"{path} must see only plain structs and formulas, and sees {header}"


def main() -> int:
    root = Path(__file__).resolve().parent.parent
    files = (file for top in ROOTS for file in (root / top).rglob("*") if file.suffix in SUFFIXES)
    found = list(violations({str(file.relative_to(root)): file.read_text() for file in files}))
    for line in found:
        print(line, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
