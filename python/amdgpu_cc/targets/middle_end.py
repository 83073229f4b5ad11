"""The rules and limits of the middle end. Sizes and costs are in estimated machine instructions."""

from __future__ import annotations

from typing import Any

from ..rules import freeze_rewrites
from ..rules.folds import contractions, folds, legal_folds
from .instructions import instructions
from .processors import Target

_UNROLL = {"full": 300, "full_with_alloca": 2700, "requested": 16384, "partial": 150, "max_factor": 16}


def describe(target: Target) -> dict[str, Any]:
    """The opt crate's ``MiddleEnd``."""
    reach = 1 << target.processor.pick(gfx9=12, gfx10=11, gfx11=12, gfx12=23)
    return {
        "folds": freeze_rewrites(folds()),
        "legal_folds": freeze_rewrites(legal_folds()),
        "contractions": freeze_rewrites(contractions()),
        "offsets": {
            "flat": (0, reach - 1),
            "global": (-reach, reach - 1),
            "local": (0, 0xFFFF),
            "lane": (1 << 32 - target.processor.has("signed_lane_offsets")) - 1,
            # A 64-bit shift and add is one vector instruction on some processors.
            "scalar_budget": 1 if "v_lshl_add_u64" in instructions(target) else 3,
        },
        "unroll": _UNROLL,
        "unroll_again": _UNROLL | {"full": 40, "partial": 0},
        "inline_size": 1000,
        "speculation_cost": 6,
        "hoisted_dwords": 32,
        "delayed_dwords": 48,
    }
