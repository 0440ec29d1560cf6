from reelgate.testing import DetectorContract


class TestStripes(DetectorContract):
    detector = "stripes"
