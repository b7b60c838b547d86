"""Common calls of decimal."""

from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext

PRICE, RATE, CENT = Decimal("1234.56"), Decimal("0.0675"), Decimal("0.01")
THIRD, SEVENTH = Decimal(1) / 3, Decimal(22) / 7
PRICES = [Decimal(index * 7919 % 10007) / 100 for index in range(1000)]
WIDE, HUGE = Context(prec=1000), Context(prec=100_000)
WIDE_X, WIDE_Y = WIDE.sqrt(2), WIDE.sqrt(3)
HUGE_X, HUGE_Y = HUGE.divide(1, 7), HUGE.divide(1, 23)


def in_local_context() -> Decimal:
    with localcontext(prec=10):
        return +THIRD


CALLS: dict[str, Callable[[], object]] = {
    "Decimal from str": lambda: Decimal("1234.56"),
    "Decimal from int": lambda: Decimal(123456),
    "Decimal from float": lambda: Decimal(0.1),  # noqa: RUF032
    "Decimal str": lambda: str(PRICE),
    "Decimal str, 28 digits": lambda: str(THIRD),
    "Decimal format": lambda: f"{PRICE:,.2f}",
    "Decimal float": lambda: float(PRICE),
    "Decimal int": lambda: int(PRICE),
    "Decimal add": lambda: PRICE + RATE,
    "Decimal multiply": lambda: PRICE * RATE,
    "Decimal divide": lambda: PRICE / RATE,
    "Decimal modulo": lambda: PRICE % RATE,
    "Decimal quantize": lambda: RATE.quantize(CENT, ROUND_HALF_UP),
    "Decimal add, 28 digits": lambda: THIRD + SEVENTH,
    "Decimal multiply, 28 digits": lambda: THIRD * SEVENTH,
    "Decimal divide, 28 digits": lambda: THIRD / SEVENTH,
    "Decimal sum of 1000": lambda: sum(PRICES),
    "Decimal sort 1000": lambda: sorted(PRICES),
    "Decimal localcontext": in_local_context,
    "Decimal integer power": lambda: (1 + RATE) ** 360,
    "Decimal power": lambda: PRICE**RATE,
    "Decimal sqrt": PRICE.sqrt,
    "Decimal exp": SEVENTH.exp,
    "Decimal ln": PRICE.ln,
    "Decimal add, 1000 digits": lambda: WIDE.add(WIDE_X, WIDE_Y),
    "Decimal multiply, 1000 digits": lambda: WIDE.multiply(WIDE_X, WIDE_Y),
    "Decimal divide, 1000 digits": lambda: WIDE.divide(WIDE_X, WIDE_Y),
    "Decimal ln, 1000 digits": lambda: WIDE.ln(WIDE_X),
    "Decimal str, 1000 digits": lambda: str(WIDE_X),
    "Decimal multiply, 100000 digits": lambda: HUGE.multiply(HUGE_X, HUGE_Y),
    "Decimal divide, 100000 digits": lambda: HUGE.divide(HUGE_X, HUGE_Y),
}
