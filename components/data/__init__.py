"""Datasets: layouts, versions, splits, the clip cache and the audit."""
