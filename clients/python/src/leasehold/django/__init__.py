"""The Django cache backend: `"BACKEND": "leasehold.django.LeaseholdCache"`."""

from ._backend import LeaseholdCache, cache_answered

__all__ = ["LeaseholdCache", "cache_answered"]
