"""The bookkeeping behind bank_lines.yaml."""

from collections import Counter

ACCOUNTS = {"BAKERY": "food", "WATER": "home", "RAIL": "travel"}


def with_accounts(lines):
    for line in lines:
        line["account"] = next((name for word, name in ACCOUNTS.items() if word in line["text"]), "other")
    return lines


def spending(lines):
    cents = Counter()
    for line in lines:
        cents[line["account"]] -= min(line["cents"], 0)
    return +cents
