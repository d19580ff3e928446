"""Tune thresholds: `margins` smooths the logic, `fitting` fits, and `validation` decides."""
