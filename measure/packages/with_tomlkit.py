"""Writes a TOML file, and edits it without losing its layout."""

import tomlkit
from inputs import records

text = tomlkit.dumps({"item": records(300), "settings": {"title": "Stock", "limits": {"low": 1, "high": 9.5}}})
for _ in range(20):
    document = tomlkit.parse(text)
    for item in document["item"]:
        item["price"] += 1
        item["name"].comment("checked")
    print(document.as_string())
