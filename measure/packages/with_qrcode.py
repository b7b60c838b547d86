"""Draws QR codes as text."""

import random

import qrcode
from inputs import words

generator = random.Random(1)
for _ in range(150):
    code = qrcode.QRCode()
    code.add_data("https://example.org/" + "/".join(words(generator, 20)))
    code.print_ascii()
