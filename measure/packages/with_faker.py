"""Makes up records for a test database."""

from faker import Faker

Faker.seed(1)
fake = Faker()
for _ in range(10_000):
    print(fake.name(), fake.email(), fake.address(), fake.company(), fake.iban(), fake.paragraph())
