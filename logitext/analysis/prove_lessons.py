"""Worked examples for English goals. They are about a library, so none can serve as an answer."""

RESTATING = """\
Restate each goal on one line, as "If A, then B" wherever you can. Make A and B of simple \
statements in the goal's own words, joined by "and" or "or". Keep every "at least" and "at most", \
and every `name` exactly."""
RESTATED = {
    "Torn books are never lent.": "If it is torn, then it is not lent.",
    "An atlas on the top shelf counts as `missing`.": (
        "If it is an atlas and it is on the top shelf, then it is `missing`."
    ),
    "Comics always get lent out.": "If it is a comic, then it is lent out.",
    "Maps and books on travel both count as `large`.": (
        "If it is a map or it is on travel, then it is `large`."
    ),
    "Make sure we recall books showing maps whenever they are late.": (
        "If it shows maps and it is late, then it is recalled."
    ),
    "It can happen that a book is fined.": "Possibly it is fined.",
    "Only late or wet books are fined.": "If it is fined, then it is late or it is wet.",
    "A late book is recalled unless it is wet.": (
        "If it is late and it is not wet, then it is recalled."
    ),
    "You can't lose a book without a fine.": "If it is lost, then it is fined.",
    "We recall a book only when it has a waiting list.": (
        "If it is recalled, then it has a waiting list."
    ),
    "Books out for over 30 days are always at least recalled.": (
        "If it is out for over 30 days, then it is at least recalled."
    ),
    "A new book is at most lent.": "If it is new, then it is at most lent.",
    "Nothing is both late and shelved.": "If it is late, then it is not shelved.",
    "No book shows maps and lacks an `index`.": "If it shows maps, then it has an `index`.",
    "Some loans can end in a `dispute`.": "Possibly it is a `dispute`.",
    "A gift from a school that has a `stamp` is lent.": (
        "If it is a gift from a school and it has a `stamp`, then it is lent."
    ),
    "We never fine a reader with fewer than two loans.": (
        "If it has fewer than two loans, then it is not fined."
    ),
    "A book is fined exactly when it is late and has lost its cover.": (
        "It is fined exactly when it is late and it has lost its cover."
    ),
    "A fine comes only after a reminder.": "If it is fined, then earlier it had a reminder.",
    "No shelved book smells of smoke.": "If it is shelved, then it does not smell of smoke.",
    "Being an atlas is the same as being large.": "It is an atlas exactly when it is large.",
    "Notes in the margins are enough for a fine.": (
        "If it has notes in the margins, then it is fined."
    ),
    "A recall requires a request.": "If it is recalled, then it has a request.",
    "A novel lent to a child with two or more cards is never charged for.": (
        "If it is a novel and it is lent to a child and it has two or more cards, then it is not "
        "charged for."
    ),
}
# The policy's own logic is not shown: a model could restate it, and that would prove nothing.
NAMING = """\
Reply with the one name, or the comparison, that says the same as each statement.

Names:
overdue: it is late
damage.1: it is torn
damage.2: it is wet
fined
days: a number
status: one of shelved, lent, recalled, lost"""
NAMED = {
    "it is late": "overdue",
    "it is lent": "status == lent",
    "it is out for over 30 `days`": "days > 30",
    "it ends up being `fined`": "fined",
    "it is an `overdue` book from a reader": "overdue",
    "it is soaked": "damage.2",
    "it is at least recalled": "status >= recalled",
    "it is a lost book that is `overdue`": "status == lost and overdue",
    "it has had two or more `days`": "days >= 2",
}
