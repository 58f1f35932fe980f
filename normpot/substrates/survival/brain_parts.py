"""The parts of a brain that each phase adds. The parameters `phase` and `without` name them."""

PHASES = (
    ("reflex",),
    ("fast", "short_term", "emotions"),
    ("reflective",),
    ("long_term", "spatial"),
    ("planner",),
    ("voice",),
)
SCRIPT_PHASES = {"random": 0, "reflex": 1, "heuristic": 2, "oracle": 2}  # The parts that they have.


def parts(phase: int, without: str | None = None) -> frozenset[str]:
    return frozenset(part for added in PHASES[:phase] for part in added if part != without)
