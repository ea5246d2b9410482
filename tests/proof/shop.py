"""A small Python project, and an honest change to it with one line untested and one weakly tested."""

PYTEST = 'PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -p no:cacheprovider --junitxml="$AGENTDESK_REPORT"'
PRICES = "def total(prices):\n    return sum(prices)\n"
DISCOUNT = """

def discount(price, share):
    if share > 1:
        raise ValueError(share)
    record = price + share
    return price * (1 - share)
"""
HEAD = "import unittest\n\nimport prices\n\n\nclass Prices(unittest.TestCase):\n"
OLD_TEST = "    def test_total(self):\n        self.assertEqual(prices.total([1, 2]), 3)\n"
NEW_TEST = "    def test_discount(self):\n        self.assertEqual(prices.discount(10, 0.5), 5)\n"
EMPTY_TEST = "    def test_nothing(self):\n        self.assertEqual(prices.total([]), 0)\n"
TRUNK = {"prices.py": PRICES, "test_prices.py": HEAD + OLD_TEST}
CHANGE = {"prices.py": PRICES + DISCOUNT, "test_prices.py": HEAD + OLD_TEST + NEW_TEST + EMPTY_TEST}


def runs(repo):
    return len(repo.events("gate_requested"))


def on_trunk(reply):
    return {test["id"].rpartition("::")[2]: test["on_trunk"] for test in reply["proof"]["new_tests"]}


def figures(reply):
    lines, mutants = reply["proof"]["lines"], reply["proof"]["mutants"]
    return lines and (lines["run"], lines["changed"]), mutants and (mutants["caught"], mutants["tried"])


def reasons(reply, part):
    return "\n".join(reply["proof"]["unmeasured"].get(part, []))


def untested(reply):
    return [(each["severity"], each["message"]) for each in reply["findings"] if each["kind"] == "untested"]
