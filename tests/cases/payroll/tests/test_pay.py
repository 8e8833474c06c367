import pytest

from payroll.pay import payslip


class TestSheet:
    def test_comments(self):
        """Covers: PAY-1"""
        assert payslip("# week 1\n\nmon 9 12", 10) == "NET 30.00"

    def test_night(self):
        """Covers: PAY-2"""
        assert payslip("mon 22 2", 10) == "NET 40.00"

    def test_break(self):
        """Covers: PAY-3"""
        assert payslip("mon 9 17", 10) == "NET 75.00"

    def test_malformed(self):
        """Covers: PAY-9"""
        with pytest.raises(ValueError, match="line 1"):
            payslip("mon 9", 10)


class TestMoney:
    def test_overtime(self):
        """Covers: PAY-4"""
        assert payslip("mon 0 6\n" * 7, 2) == "NET 86.00"

    def test_sunday(self):
        """Covers: PAY-5"""
        assert payslip("sun 9 10", 10) == "NET 35.00"

    def test_tax(self):
        """Covers: PAY-6"""
        assert payslip("mon 9 12", 100) == "NET 280.00"

    def test_format(self):
        """Covers: PAY-8"""
        assert payslip("mon 9 10", 9.999) == "NET 10.00"
