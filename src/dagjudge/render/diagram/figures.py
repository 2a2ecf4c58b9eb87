"""Numbers as pictures and pages show them. Rounding never makes "nearly all" into "all"."""


def number(value: float) -> str:
    """Three decimals at most, unless that would show 0 or 1 for something else."""
    rounded = round(value, 3)
    if rounded != value and rounded in (0, 1):
        return f"{value:.9g}" if rounded else f"{value:.2g}"
    return f"{rounded:,.3f}".rstrip("0").rstrip(".")


def percent(share: float, decimals: int = 1) -> str:
    least = 0.01 / 10**decimals
    return f"{min(max(share, least), 1 - least) if 0 < share < 1 else share:.{decimals}%}"
