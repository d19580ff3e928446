"""Classify on Ray Data. Importing this package needs the `ray` extra."""

from logitext.errors import needs_extra

with needs_extra("ray", "classifying on Ray"):
    from logitext.cluster.inputs import DatasetClassification
    from logitext.cluster.starting import local_cluster

__all__ = ["DatasetClassification", "local_cluster"]
