"""Numbers as every renderer shows them. Rounding never makes "nearly all" into "all"."""

from dagjudge.model.values import DECIMALS


def number(value: float) -> str:
    """Three decimals, or more where those would pass 0.6996 off as a pass mark of 0.7."""
    if isinstance(value, int):
        return str(value)
    if abs(value) < 0.01:
        return f"{value or 0:.2g}"
    closer = (round(value, decimals) for decimals in range(3, DECIMALS + 1))
    round_number = round(value, 2)
    return f"{next((shown for shown in closer if shown != round_number), round_number):.15g}"


def percent(share: float, decimals: int = 1) -> str:
    least = 0.01 / 10**decimals
    return f"{min(max(share, least), 1 - least) if 0 < share < 1 else share:.{decimals}%}"
