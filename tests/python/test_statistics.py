import math
import unittest
from statistics import NormalDist


class QuantileTest(unittest.TestCase):
    def test_known_values(self):
        self.assertEqual(NormalDist(100, 15).inv_cdf(0.5), 100)
        self.assertAlmostEqual(NormalDist().inv_cdf(0.975), 1.959963984540054, places=14)

    def test_it_inverts_the_distribution_in_each_range(self):
        for probability in [1e-300, 1e-12, 1e-5, 0.07, 0.3, 0.9, 0.999]:
            restored = math.erfc(-NormalDist().inv_cdf(probability) / math.sqrt(2)) / 2
            self.assertAlmostEqual(restored / probability, 1, places=11)


if __name__ == "__main__":
    unittest.main()
