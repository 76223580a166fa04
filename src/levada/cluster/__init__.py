"""Sending work to a Dask cluster. Dask itself is imported only when a connection is made."""

from levada.cluster.calls import Cluster, Handle, cluster_at
from levada.cluster.failures import WorkerLost

__all__ = ["Cluster", "Handle", "WorkerLost", "cluster_at"]
