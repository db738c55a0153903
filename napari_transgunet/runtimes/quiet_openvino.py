"""The one import of OpenVINO."""

import sys
from functools import cache

# OpenVINO reports its own import to Intel, unless its telemetry package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402

__all__ = ["core", "ov"]


@cache
def core() -> ov.Core:
    """One for good: cores that are freed out of order leave the next signal a dangling stack."""
    return ov.Core()
