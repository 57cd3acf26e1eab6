"""Numbers as text, so that a picture, a page and a review all write them the same way."""

ACTIONS = ("swing", "jump")


def counted(count: int, thing: str) -> str:
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"


def figure(value: float) -> str:
    """A value or a price. At gravity 4 they can be billions."""
    if 1e9 <= abs(value) < 1e12:
        return f"{value / 1e9:.2f} billion"
    if 1e6 <= abs(value) < 1e9:
        return f"{value / 1e6:.3g} million"
    if 1e3 <= abs(value) < 1e6:
        return f"{value:,.0f}"
    if abs(value) < 1e3:
        return f"{value:.3f}" if abs(value) < 10 else f"{value:.2f}"
    return f"{value:.3g}"


def percent(share: float) -> str:
    if 0 < share < 1e-4:
        return "<0.01%"
    return f"{100 * share:.0f}%" if share >= 0.095 else f"{100 * share:.2g}%"
