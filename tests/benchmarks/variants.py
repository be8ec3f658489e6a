"""The workloads of `fits` on less convenient data, held to the same targets."""

from dataclasses import replace
from functools import partial

from .fits import CAPTION, compare
from .workloads import WORKLOADS

CHANGES = {
    "correlated in mixed units": (["dense", "wide"], {"correlated": True, "mixed_units": True}),
    "rare events": (["dense", "mixed"], {"intercept": -5.5}),
    "skewed": (["mixed", "levels"], {"skewed": True}),
    "sorted by outcome": (["dense"], {"sort_by": "y"}),
    "sorted by number": (["dense"], {"sort_by": "x0"}),
    "sorted by factor": (["mixed", "levels"], {"sort_by": "f0"}),
    "text": (["mixed", "factors"], {"text": "str"}),
    "uneven text": (["factors"], {"text": "str", "words": True}),
    "objects": (["mixed", "factors"], {"text": "object"}),
    "missing values": (["dense", "mixed"], {"missing": True}),
    "weights": (["dense", "factors"], {"weights": "w"}),
    "probit": (["dense"], {"link": "probit"}),
    "small factors": (["mixed"], {"levels": (2, 2, 3, 4, 5, 6, 8, 12)}),
    "interaction": (["small", "mixed"], {"interaction": True}),
}

VARIANTS = {
    f"{base} {label}": replace(WORKLOADS[base], **change)
    for label, (bases, change) in CHANGES.items()
    for base in bases
}


def main(run):
    run.table("Variants", VARIANTS, partial(compare, run), CAPTION)
