"""Common calls of decimal."""

from decimal import ROUND_HALF_UP, Context, Decimal, localcontext

from . import SIZES, cases


@cases()
def decimals() -> None:
    price, rate, cent = Decimal("1234.56"), Decimal("0.0675"), Decimal("0.01")
    third, seventh = Decimal(1) / 3, Decimal(22) / 7
    Decimal("1234.56")
    Decimal(123456)
    Decimal(0.1)
    str(price)
    str(third)
    f"{price:,.2f}"
    float(price)
    int(price)
    hash(+price)
    price + rate
    price * rate
    price / rate
    price % rate
    price < rate
    rate.quantize(cent, ROUND_HALF_UP)
    third + seventh
    third * seventh
    third / seventh
    (1 + rate) ** 360
    price**rate
    price.sqrt()
    seventh.exp()
    price.ln()
    with localcontext(prec=10):
        +third


@cases(n=SIZES)
def many_decimals(n: int) -> None:
    prices = [Decimal(index * 7919 % 10007) / 100 for index in range(n)]
    sum(prices)
    sorted(prices)


@cases(n=(100, 5000, 50_000))
def long_decimals(n: int) -> None:
    context = Context(prec=n)
    x, y = context.divide(1, 7), context.divide(1, 23)
    context.add(x, y)
    context.multiply(x, y)
    context.divide(x, y)
    str(x)
