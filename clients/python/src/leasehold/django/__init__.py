"""The Django cache backend: `"BACKEND": "leasehold.django.LeaseholdCache"`."""

from ._backend import LeaseholdCache, cache_answered
from ._shared import cache_failed

__all__ = ["LeaseholdCache", "cache_answered", "cache_failed"]
