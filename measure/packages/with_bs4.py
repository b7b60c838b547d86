"""Parses a catalogue page with Beautiful Soup, searches it and changes it."""

from bs4 import BeautifulSoup
from inputs import records

ITEM = '<li id="i{id}" class="{kind}"><a href="/item/{id}">{name}</a> <b>{price}</b><p>{text}</p></li>'
items = [
    ITEM.format(**it, kind="sold" if it["sold"] else "new", text=" &amp; ".join(it["tags"])) for it in records(1500)
]
for _ in range(8):
    page = BeautifulSoup(f"<html><body><ul>{''.join(items)}</ul></body></html>", "html.parser")
    print(sum(float(price.string) for price in page.select("li.sold > b")), len(page.find_all("a", href=True)))
    for item in page.find_all("li", class_="sold"):
        item.decompose()
    print(page.prettify())
