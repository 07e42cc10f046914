import pytest
from layers import violations


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("engine/numerics/a.h", "vector"),
        ("engine/numerics/a.h", "absl/status/status.h"),
        ("engine/dispatch/a.cc", "grpcpp/server.h"),
        ("engine/pricing/a.cc", "theo/v1/pricing.pb.h"),
        ("engine/linear/a.cc", "cuda_runtime_api.h"),
        ("engine/gas/a.cc", "engine/linear/matrix.h"),
        ("engine/new_folder/a.cc", "absl/status/status.h"),
        ("cuda_kernels/linear/a.cc", "cuda_kernels/pricing/team.h"),
        ("server/daemon.cc", "cuda_kernels/pricing/cuda_device.h"),
        ("server/daemon.cc", "server/mpi/ranks.h"),
        ("server/admin/a.cc", "theo/v1/pricing.pb.h"),
        ("server/rpc/a.cc", "mpi.h"),
        ("client/cli/a.cc", "engine/numerics/black.h"),
    ],
)
def test_a_broken_rule_is_named(path, header):
    found = list(violations({path: f"#include <{header}>\n"}))
    assert found == [f"{path} may not include {header}"]


def test_a_kernel_may_not_see_a_library_through_another_header():
    sources = {
        "cuda_kernels/gas/a.cu": '#include "engine/gas/b.h"\n',
        "engine/gas/b.h": '#include <cmath>\n#include "absl/status/status.h"\n',
    }
    (found,) = violations(sources)
    assert found.endswith("sees absl/status/status.h")
