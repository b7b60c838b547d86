import io
import pickle
import struct
import unittest
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, _zoneinfo

HOUR = timedelta(hours=1)


def zone_file(rule, *transitions):
    """A TZif file with the periods WET and WEST, and the given instants of change between them."""
    counts = struct.pack(">6l", 0, 0, 0, len(transitions), 2, 9)
    body = struct.pack(f">{len(transitions)}q", *(int(moment.timestamp()) for moment in transitions))
    body += bytes((index + 1) % 2 for index in range(len(transitions)))
    body += struct.pack(">lbblbb", 0, 0, 0, 3600, 1, 4) + b"WET\0WEST\0"
    magic = b"TZif2" + bytes(15)
    return io.BytesIO(magic + bytes(24) + magic + counts + body + f"\n{rule}\n".encode())


class ZoneTest(unittest.TestCase):
    RULE = "WET0WEST,M3.5.0/1,M10.5.0"
    CHANGES = datetime(2000, 3, 26, 1, tzinfo=UTC), datetime(2000, 10, 29, 1, tzinfo=UTC)

    def test_gaps_and_folds_in_the_table_and_by_the_rule(self):
        zone = ZoneInfo.from_file(zone_file(self.RULE, *self.CHANGES))
        for gap, fold in [((2000, 3, 26), (2000, 10, 29)), ((2040, 3, 25), (2040, 10, 28))]:
            self.assertEqual([datetime(*gap, 1, 30, tzinfo=zone, fold=n).tzname() for n in (0, 1)], ["WET", "WEST"])
            self.assertEqual([datetime(*fold, 1, 30, tzinfo=zone, fold=n).dst() for n in (0, 1)], [HOUR, 0 * HOUR])
            local = [datetime(*fold, hour, 30, tzinfo=UTC).astimezone(zone) for hour in (0, 1, 2)]
            self.assertEqual([(moment.hour, moment.fold) for moment in local], [(1, 0), (1, 1), (2, 0)])

    def test_both_classes_agree(self):
        for rule in [
            self.RULE,
            "<-03>3<-02>,M10.1.0/-1,M2.3.0/26",
            "IST-1GMT0,M10.5.0,M3.5.0/1",
            "A4B,J59,300",
            "WET0",
        ]:
            zones = [kind.from_file(zone_file(rule, *self.CHANGES)) for kind in (ZoneInfo, _zoneinfo.ZoneInfo)]
            for hours in range(0, 50_000, 97):
                native, pure = ((datetime(1999, 1, 1, tzinfo=UTC) + hours * HOUR).astimezone(zone) for zone in zones)
                self.assertEqual((native.isoformat(), native.dst()), (pure.isoformat(), pure.dst()), rule)

    def test_malformed_rules(self):
        for kind in (ZoneInfo, _zoneinfo.ZoneInfo):
            for rule in ["AAA", "A B3", "À3", "A4B", "A4B,M3.2X0,M11.1.0", "A4B,J1_0,J300", "A4B,0001,J300"]:
                self.assertRaises(ValueError, kind.from_file, zone_file(rule))

    def test_a_zone_from_a_file_cannot_be_pickled(self):
        self.assertRaises(pickle.PicklingError, pickle.dumps, ZoneInfo.from_file(zone_file("WET0"), key="Home"))


if __name__ == "__main__":
    unittest.main()
