"""A Ray cluster of this machine alone, on loopback, for tests and benchmarks."""

import os
from contextlib import contextmanager
from unittest import mock

#: Keeps Ray on loopback and from reporting its use, here and in every process started meanwhile.
QUIET = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@contextmanager
def local_cluster(cores=2):
    """Gives the address."""
    with mock.patch.dict(os.environ, QUIET):
        import ray

        # Even when it is off, the dashboard has a process that asks clouds' metadata servers where it runs.
        with mock.patch("ray._private.node.Node.start_api_server"):
            sizes = {"num_cpus": cores, "object_store_memory": 80 << 20}
            context = ray.init("local", include_dashboard=False, _node_ip_address="127.0.0.1", **sizes)
        try:
            yield context.address_info["gcs_address"]
        finally:
            ray.shutdown()
