"""`matches`, `count`, `length` and word lists."""

import pickle
import random
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import logitext as lt
from logitext.language.exact import Regex
from logitext.texts.adjusting import sample
from tests.policies import Recorder, perfect_model, policy, says, source

LINKS = 'links = count(M, r"https?://\\S+")\nspam = links >= 3 or (a and length(M) < 40)'


def value_of(expression, text, doc=None):
    doc = doc or policy("", f"x = {expression}\ny = x == x")
    (verdict,) = lt.classify(doc, [text], model=lt.FunctionModel())
    return verdict["x"]


def with_words(tmp_path, words, code="x = count(M, words)\ny = a and x > 0", encoding="utf-8"):
    (tmp_path / "words.txt").write_bytes(words.encode(encoding))
    (tmp_path / "policy.lt").write_text(source("a", f'use "words.txt" as words\n{code}'))
    return lt.load(tmp_path / "policy.lt")


@pytest.mark.parametrize(
    ("expression", "text", "value"),
    [
        ('matches(M, r"(?i)free\\s+money")', "FREE  money!", True),
        ('matches(M, r"free")', "FREE", False),
        ('count(M, r"\\"#[(]")', 'a "#( b "#(', 2),
        ("count(M, r'\\pL+')", "größer кот 12", 2),
        ('matches(M, r"(?m)café$")', "cafe\u0301\r\nbar", True),
        ('matches(M, r"cafe\u0301")', "café", True),
        (r'count(M, r"\bcafé\b")', "café, cafés et un café", 2),
        (r'count(M, r"(?i)\bдурак\b")', "Дурак! дураки\nдурак", 2),
        (r'matches(M, r"\bass\b")', "éass", False),
        (r'count(M, r"\b(现金|cash)\b")', "给现金吧cash❤️cash", 3),
        (r'matches(M, r"free\smoney")', "free\xa0money", True),
        (r'count(M, r"\w+")', "größer किताब", 2),
        (r'count(M, r"[^\W\d]")', "é ٣ ж!", 2),
        (r'matches(M, r"\d{3}")', "٣٤٥", True),
        ("length(M)", "e\u0301\r\n😀", 3),
        ("length(M)", "a\ud83d", 2),
    ],
)
def test_an_exact_test_needs_no_model(expression, text, value):
    assert value_of(expression, text) == value


def test_exact_tests_come_first_and_spare_the_judge():
    judge = Recorder()
    texts = ["http://a http://b http://c", "a " * 30, "a"]

    found = list(lt.classify(policy("a", LINKS), texts, model=lt.FunctionModel(judge)))

    assert [each["spam"] for each in found] == [True, False, True]
    assert [question.texts["M"] for question in judge.calls] == ["a"]
    assert found[0].reason() == {"links": 3}
    assert found[2].reason() == {"a": True, "length(M)": 1}


@pytest.mark.parametrize("pattern", ["(a+)+$", "(a|aa)+b", "(.*a){20}b"])
def test_a_pattern_that_is_catastrophic_for_backtracking_reads_a_megabyte(pattern):
    assert value_of(f'matches(M, r"{pattern}")', "a" * 1_000_000 + "!") is False


def test_a_count_past_its_limit_is_unknown_but_still_settles_what_it_can():
    doc = policy("", 'n = count(M, r"a")\nmany = n >= 3\nvery = n > 500_000')

    (verdict,) = lt.classify(doc, ["a" * 1_000_000], model=lt.FunctionModel())

    assert verdict == {"many": True, "very": None}
    assert verdict.cause() == "`n` is 999 or more, which is all that is counted"


def test_the_tests_of_a_missing_text_are_unknown():
    (verdict,) = lt.classify(policy("a", LINKS), [None], model=perfect_model())

    assert (verdict["spam"], verdict.cause()) == (None, "`M` is missing")


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("a GIFT\n card, or a gift", 1),
        ("cashew cash_back ＣＡＳＨ ca\u200bsh", 3),
        ("#ad, but no ad or comment", 1),
        ("Don’t tell; STRASSE", 2),
        ("请给我现金吧", 1),
        ("कमी", 0),
    ],
)
def test_a_word_list_finds_whole_words_however_they_are_typed(tmp_path, text, found):
    words = "# a comment\r\n\r\n gift card \r\ncash\r\n#ad\r\ndon't tell\r\nStraße\r\n现金\r\nकम"
    doc = with_words(tmp_path, words, "x = count(M, words)\ny = x > 0", "utf-16")

    (verdict,) = lt.classify(doc, [text], model=perfect_model())

    assert verdict["x"] == found


@pytest.mark.parametrize(
    ("entry", "text", "found"),
    [
        ("won", "I won't. You won!", 1),
        ("won", "I won´t, I won`t", 0),
        ("won't", "I WON’T", 1),
        ("bitcoin", "bitcoin's rise", 1),
        ("kırmızı", "KIRMIZI Kırmızı", 2),
        ("istanbul", "İstanbul, İSTANBUL'da", 2),
        ("sik", "sık sık", 0),
        ("μαλάκας", "ΜΑΛΑΚΑΣ", 1),
        ("año", "ano", 0),
        ("ゲーム", "新しいｹﾞｰﾑです", 1),
        ("ｹﾞｰﾑ", "ゲーム", 1),
    ],
)
def test_a_word_list_knows_the_words_and_capitals_of_other_languages(tmp_path, entry, text, found):
    assert with_words(tmp_path, entry).tests["x"].of(text) == found


@pytest.mark.parametrize("name", ["words.txt", "words.csv"])
@pytest.mark.parametrize(
    "saved",
    [
        'cash,\r\n"buy now, pay later",\r\n,\r\n',
        "cash;;\nbuy now, pay later;;\n",
        'id,Word,why\n1,cash,money\n2,"buy now, pay later",credit\n',
        "cash\nbuy now, pay later\n",
    ],
)
def test_a_word_list_may_be_a_spreadsheets_csv(tmp_path, name, saved):
    (tmp_path / name).write_text(saved)
    doc = lt.parse(source("", f'use "{name}" as w\nx = count(M, w)\ny = x > 0'), folder=tmp_path)

    assert value_of("", "A word: cash or buy now, pay later", doc) == 2


@pytest.mark.parametrize("start", ["word, why", "Our list\n\n Word ,why", "sep=,\nword,why"])
def test_a_word_list_has_its_header_below_any_titles(tmp_path, start):
    (tmp_path / "w.csv").write_text(f"{start}\ncash, money\n")
    doc = lt.parse(source("", 'use "w.csv" as w\nx = matches(M, w)'), folder=tmp_path)

    assert doc.tests["x"].pattern.entries == ("cash",)


@pytest.mark.parametrize("words", ["cash,money\ngift card,money\n", "spam, scam, free money\n"])
def test_a_word_list_of_several_columns_is_refused(tmp_path, words):
    with pytest.raises(lt.DocumentError, match="several columns"):
        with_words(tmp_path, words)


@pytest.mark.parametrize("between", [" ", "\xa0", ","])
def test_the_example_counts_each_link(between):
    doc = lt.load(Path(__file__).parents[2] / "examples" / "promotions.lt")
    text = between.join(["http://a.example/x", "HTTPS://b.example", "https://c.example"])

    assert doc.tests["links"].of(text) == 3


@given(st.text("aé1ж_ .<>0\n", max_size=12), st.integers(0, 2**32))
def test_a_pattern_finds_what_pythons_own_does(text, seed):
    pieces = [r"\b", r"\B", "a", "é+", r"\w+", r"\W", r"[^a]", ".", r"\s", "(ж|1)", "^", "$", "0"]
    chance = random.Random(seed)
    pattern = chance.choice(["(?m)", "(?ms)"]) + "".join(chance.choices(pieces, k=3)) + r"(\b.|_)"

    found = list(Regex(pattern, "").places(text))

    assert found == [match.span() for match in re.finditer(pattern, text)]


def test_word_boundaries_in_any_script_take_linear_time():
    assert value_of(r'matches(M, r"\b(é+)+\b$")', "é" * 300_000 + "!") is False


@pytest.mark.parametrize("unseen", "\u200b\u034f\ufe0e\u2060\U000e0041\U000e0100")
def test_no_invisible_character_hides_a_word(tmp_path, unseen):
    doc = with_words(tmp_path, "thé vert", "x = matches(M, words)\ny = a")
    text = unseen.join(" the\u0301 vert ")

    assert next(iter(lt.classify(doc, [text], model=perfect_model())))["x"]


def test_a_word_list_is_read_as_a_spreadsheet_saves_it(tmp_path):
    doc = with_words(tmp_path, '"buy now, pay later"\t\r\n', "x = matches(M, words)", "utf-16")

    assert next(iter(lt.classify(doc, ["Buy now, pay later!"], model=perfect_model())))["x"]
    with pytest.raises(lt.DocumentError, match="this file is empty"):
        with_words(tmp_path, "\r\n")


def test_a_phrase_cannot_stand_for_a_word_list(tmp_path):
    with pytest.raises(lt.DocumentError, match="`words` is a word list"):
        with_words(tmp_path, "tea", '```{{let b = [[it names one]] where "one" is words}}```')


def test_diff_knows_that_a_match_is_counted_in_the_other_version():
    old = policy("", 'x = matches(M, r"a")')
    new = policy("", 'x = count(M, r"a") >= 1')

    assert lt.diff(old, new).outputs["x"].relation == "equivalent"


def test_lint_knows_which_totals_weighted_counts_can_reach():
    code = 'n = 2 * count(M, r"a") + 3 * count(M, r"b")\nx = n == 1\ny = n == 5'

    assert [f.name for f in lt.lint(policy("", code)) if f.code == "never-true"] == ["x"]


def test_a_word_list_is_part_of_the_policy(tmp_path):
    code = "x = a and matches(M, words)"
    old, new = (with_words(tmp_path, words, code) for words in ("cash", "cash\ncrypto"))
    lt.Monitor(old, model=perfect_model()).save(tmp_path / "state")

    found = lt.diff(old, new)

    assert old.digest == pickle.loads(pickle.dumps(old)).digest != new.digest
    assert found.outputs["x"].relation == "stricter"
    assert "+ `crypto`" in str(found)
    with pytest.raises(lt.InputError, match=r"changed `matches\(M, words\)`"):
        lt.Monitor(new, model=perfect_model()).restore(tmp_path / "state")


def test_a_word_list_must_be_inside_the_folder(tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    (folder := tmp_path / "policies").mkdir()
    (folder / "link.txt").symlink_to(tmp_path / "secret.txt")

    for path in ("../secret.txt", "link.txt"):
        with pytest.raises(lt.DocumentError, match="leads out of the policy's folder"):
            lt.parse(source("a", f'use "{path}" as w\nx = matches(M, w)'), folder=folder)


def test_a_used_file_brings_only_the_tests_that_are_read(tmp_path):
    with_words(tmp_path, "cash", "x = matches(M, words)\nlong = length(M) > 9")

    doc = lt.parse(source("", 'use "policy.lt" as p\nz = p.x'), folder=tmp_path)

    assert list(doc.tests) == ["p.x"]
    assert next(lt.classify(doc, ["Cash!"], model=lt.FunctionModel()))["z"] is True


def test_the_logic_knows_that_counts_are_not_negative_and_that_a_match_is_counted():
    doc = policy("a", 'x = matches(M, r"!")\nn = count(M, r"!")\ny = a and n + length(M) > 2')

    assert lt.prove(doc, "n >= 0 and n + 2 * length(M) >= 0")
    assert lt.prove(doc, 'Implies(count(M, r"!") > 2, x)')
    assert not lt.prove(doc, "Implies(x, y)")


def test_naming_a_test_changes_nothing():
    old = policy("a", 'x = a and count(M, r"!") > 2')
    new = policy("a", 'n = count(M, r"!")\nx = a and n > 2')

    assert lt.diff(old, new).equivalent


def test_regions_negate_a_test_without_touching_its_pattern():
    found = str(lt.regions(policy("", 'x = matches(M, r"a > 1") and count(M, r"b == 2") > 1')))

    assert 'not matches(M, r"a > 1")' in found
    assert 'count(M, r"b == 2") < 2' in found


@pytest.mark.parametrize("criterion", ["mcdc", "all"])
@pytest.mark.parametrize(
    "code",
    [
        LINKS,
        'x = a and matches(M, words) and not matches(M, r"#\\d")',
        'x = a or 2 * count(M, r"[A-Z]") > length(M)',
        'x = matches(M, r"^RE: ") and count(M, r"!") == 2 and length(M) > 200 or a',
    ],
)
def test_a_cover_meets_exact_tests_that_its_writer_ignores(tmp_path, code, criterion):
    doc = with_words(tmp_path, "gift card\ncash", code)

    cover = lt.check(doc, cover=criterion, model=perfect_model())
    cases = list(cover)

    assert cover.report.complete
    again = lt.classify(doc, [case["M"] for case in cases], model=lt.FunctionModel(says))
    assert list(again) == [case.verdict for case in cases]


def test_check_holds_a_text_to_a_given_test():
    doc = policy("a", LINKS)

    assert lt.check(doc, {"links": 2}, model=perfect_model())["M"].count("://") == 2
    assert lt.check(doc, {"M": "hi", "links": 2}, model=perfect_model()).status == "unsat"
    with pytest.raises(lt.InputError, match="follows from other values"):
        lt.classify(doc, ["hi"], given={"links": 2}, model=perfect_model())


def test_conversations_are_written_for_rules_with_exact_tests():
    doc = policy("a", 'x = a and previously(count(M, r"!") > 1) and length(M) < 500')

    cover = lt.check(doc, cover=True, model=perfect_model())

    assert next(cover).messages[0]["M"].count("!") == 2
    assert list(cover) and cover.report.complete


@pytest.mark.parametrize(
    "pattern",
    [
        r"(?i)\b(?:bit\.ly|t\.co)/\w+",
        r"\b[\w.]+@\w+\.[a-z]{2,}\b",
        r"\+?\d{3}[-. ]\d{4}",
        r"\p{Cyrillic}{3}[[:upper:]]\x{1F600}",
        r"\bfoo\b.*\bbar\b",
        r"(?P<sign>[]$€])\Q.*\E(ab|c){2}$",
    ],
)
def test_a_sample_is_found_for_patterns_as_people_write_them(pattern):
    regex = Regex(pattern, "")

    assert any(regex.places(sample(regex, random.Random(0))))


def test_a_sample_is_nobodys_address_unless_the_pattern_insists():
    any_site, one_site = (Regex(each, "") for each in (r"\w+@[\w.]+\.com", r"bit\.ly/\w"))

    assert sample(any_site, random.Random(0)).endswith("example.com")
    assert sample(one_site, random.Random(0)).startswith("bit.ly/")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('x = matches(M, r"(a")', "this pattern cannot be read: missing )"),
        ('x = matches(M, r"(a)\\1")', "no backreferences"),
        ('x = matches(M, r"free|win|")', "this pattern matches every text"),
        ('x = matches(M, r"a{,3}b")', "takes `{,3}` for plain text"),
        ('x = matches(M, r"[:alpha:]")', "write `[[:alpha:]]`"),
        ('x = matches(M, r"[❤️👍]")', "an emoji of several characters"),
        ('x = matches(M, r"a\\r\\nb")', "is never found"),
        ('x = matches(M, "free")', 'write `r"pattern"`'),
        ('x = matches(a, r"b")', "`a` is not a text"),
        ('x = r"b"', "a pattern cannot stand here"),
        ("x = count(M) > 1", 'write it as `count(M, r"pattern")`'),
        ('x = "free" in M', 'matches(M, r"...")'),
    ],
)
def test_a_mistake_is_named(code, message):
    with pytest.raises(lt.DocumentError) as raised:
        policy("a", code)

    assert message in str(raised.value)
