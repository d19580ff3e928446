"""The monitor, against a direct reading of the operators."""

import asyncio
import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import given

import logitext as lt
from tests.fake_openai import FakeOpenAI
from tests.histories import LEAVES, formula, message, randoms, trace
from tests.policies import Recorder, policy, says, source

SCAM = "scam = money and once(love) and not once(checked)"


def unsure(question):
    """As `says`, but `a?` leaves `a` unknown and `a=0.6` gives its probability."""
    words = dict(word.partition("=")[::2] for word in question.texts["M"].split())
    if f"{question.name}?" in words:
        return None
    return float(words[question.name] or 1) if question.name in words else 0.0


def monitor_of(leaves, code, inputs="", judge=unsure, **options):
    return lt.Monitor(policy(leaves, code, inputs), model=lt.FunctionModel(judge), **options)


def chat(monitor, *messages):
    return list(monitor.watch(("chat", each) for each in messages))


def generated(rule):
    return lt.parse(
        f"```python(M, flag:bool)(x)```\n{source(LEAVES, f'x = {rule}').split('```', 2)[2]}"
    )


@given(randoms)
def test_it_agrees_with_the_semantics_at_every_step(rng):
    rule, traces = formula(rng, rng.randint(2, 20)), [trace(rng, 30), trace(rng, 30)]
    events = [(key, message(traces[key][at])) for at in range(30) for key in (0, 1)]

    turns = list(lt.Monitor(generated(rule), model=lt.FunctionModel(says)).watch(events))

    for key in (0, 1):
        assert [turn["x"] for turn in turns[key::2]] == rule.values(traces[key]), str(rule)


@given(randoms)
def test_a_verdict_is_unknown_just_when_the_unknown_clauses_could_change_it(rng):
    rule, truth = formula(rng, rng.randint(2, 10)), trace(rng, 8)
    hidden = rng.sample(list(itertools.product(range(8), LEAVES)), 3)
    shown = [names | {f"{n}?" for at, n in hidden if at == now} for now, names in enumerate(truth)]
    worlds = []
    for values in itertools.product([False, True], repeat=len(hidden)):
        world = list(map(set, truth))
        for (at, name), value in zip(hidden, values, strict=True):
            (world[at].add if value else world[at].discard)(name)
        worlds.append(rule.values(world))

    turns = chat(lt.Monitor(generated(rule), model=lt.FunctionModel(unsure)), *map(message, shown))

    expected = [each[0] if len(set(each)) == 1 else None for each in zip(*worlds, strict=True)]
    assert [turn["x"] for turn in turns] == expected, str(rule)
    for turn in turns:
        assert turn.known or "unknown" in turn.cause() or "no answer" in turn.cause()
        assert lt.explain(turn).startswith("x: ")
        for number, name, value in turn.earlier():
            assert number < turn.number
            assert value is (None if (number - 1, name) in hidden else name in truth[number - 1])


@given(rng=randoms)
def test_stopped_and_restored_anywhere_it_gives_the_same_verdicts(rng, tmp_path):
    doc, model = generated(formula(rng, rng.randint(2, 12))), lt.FunctionModel(unsure)
    events = [
        (rng.randint(0, 2), message(names | {"a?"} if rng.random() < 0.1 else names))
        for names in trace(rng, 30)
    ]
    stop, first = rng.randint(0, 30), lt.Monitor(doc, model=model)

    stream = first.watch(events)  # it has read and judged ahead by the time that it is saved
    turns = list(itertools.islice(stream, stop))
    first.save(tmp_path / "state")
    stream.close()
    turns += lt.Monitor(doc, model=model).restore(tmp_path / "state").watch(events[stop:])

    undisturbed = lt.Monitor(doc, model=model).watch(events)
    assert [(t.number, t["x"]) for t in turns] == [(t.number, t["x"]) for t in undisturbed]


def test_past_the_cap_a_verdict_is_unknown_until_a_clause_settles_it():
    monitor = monitor_of("a", "x = within(40, a)")

    values = [turn["x"] for turn in chat(monitor, *["a?"] * 40, *["no"] * 41, "a", *["no"] * 40)]

    assert values == [None] * 81 + [True] * 40 + [False]


def test_under_the_cap_a_doubt_leaves_with_the_window():
    turns = chat(monitor_of("a", "x = within(3, a)"), "a", "a?", "no", "no", "no")

    assert [turn["x"] for turn in turns] == [True, True, True, None, False]
    assert (1, "a", True) in turns[2].earlier()
    assert turns[3].cause() == "`within(3, a)` is in doubt (message 2: a unknown)"
    assert turns[4].earlier() == []


def test_a_reason_names_the_operators_and_the_messages_behind_them():
    monitor = monitor_of("money love checked", SCAM)

    *_, last = chat(monitor, "hi", "love=0.8", "love checked=0.3", "money=0.9")

    now, before = {"money": True, "checked": False}, {"once(love)": True, "once(checked)": False}
    assert last.reason() == now | before
    assert last.earlier() == [(2, "love", True)]
    assert last.confidence() == pytest.approx(0.7)
    assert "going back to message 2: love" in lt.explain(last)


@pytest.mark.parametrize(
    ("rule", "messages", "history"),
    [
        ("previously(a)", "a a no", "message 2: a"),
        ("historically(a)", "a no no a", "message 2: not a"),
        ("within(3, a)", "a a no", "message 2: a"),
        ("within(2, a)", "a no no", ""),
        ("since(a, b)", "b b a a", "message 2: b"),
        ("since(a, b)", "b no a a", "message 2: not a, not b"),
        ("once(b and previously(a))", "no a b no no", "message 2: a; message 3: b"),
    ],
)
def test_each_operator_points_to_the_messages_that_matter(rule, messages, history):
    turns = chat(monitor_of("a b", f"x = {rule}"), *messages.split())

    assert turns[-1].history("x") == history


def test_only_leaves_that_can_change_an_output_or_the_state_are_asked():
    judge = Recorder()
    monitor, asked = monitor_of("money love checked", SCAM, judge=judge), []

    for text in ["hi", "love", "well", "checked", "money"]:
        monitor.step("chat", text)
        asked.append(set(judge.names))
        judge.calls.clear()

    everything = {"money", "love", "checked"}
    assert asked == [{"love", "checked"}, everything, {"money", "checked"}, {"checked"}, set()]
    assert monitor.usage.judged == 8


def test_numbers_choices_and_told_clauses_may_look_back(tmp_path):
    doc = lt.parse(
        "```(M:str)``` {{let sum:real = [[the sum]]}} {{let pushes = [[it presses on a big ask]] "
        'where "a big ask" is big}}\n```\nbig = previously(sum > 100)\n'
        'action = "block" if pushes else "watch" if big else "allow"\n```'
    )

    def judge(question):
        text = question.texts["M"]
        return text.split()[0] if question.type == "real" else question.facts[0][1] and "!" in text

    monitor = lt.Monitor(doc, model=lt.FunctionModel(judge))
    actions = [turn["action"] for turn in chat(monitor, "500 !", "100.50")]
    monitor.save(tmp_path / "state")
    last = monitor.restore(tmp_path / "state").step("chat", "0")

    assert actions == ["allow", "watch"]
    assert last.earlier() == [(2, "sum", Decimal("100.50"))]


def test_a_message_that_breaks_a_constraint_or_has_no_key_spoils_only_what_it_must():
    monitor = monitor_of("a", "x = previously(a)\nnot (p and q)", "p, q", given={"p": True})
    fine, broken = {"M": "a", "q": False}, {"M": "a", "q": True}

    turns = list(monitor.watch([(1, fine), (None, fine), ("1", broken), (1, fine), (1, fine)]))

    assert [turn["x"] for turn in turns] == [False, None, None, None, True]
    assert turns[1].cause() == "the message names no conversation"


def test_a_slow_server_gets_conversations_together_and_each_in_order():
    doc = policy("a", "x = previously(a)")
    events = [(key, f"{key} {at} {'a' * (at % 2)}") for key in range(12) for at in range(4)]

    with FakeOpenAI(lambda _, text: text.endswith("a"), latency=0.1) as server:
        turns = list(lt.Monitor(doc, model=server.model(concurrency=12)).watch(events))

    assert [turn["x"] for turn in turns] == [False, False, True, False] * 12
    assert server.peak == 12
    for key in range(12):
        texts = [call.text for call in server.calls if call.text.startswith(f"{key} ")]
        assert texts == [text for each, text in events if each == key]


def test_overlapping_steps_keep_their_order_and_a_cancelled_one_leaves_no_trace():
    async def judge(question):
        await asyncio.sleep({"a slow": 0.02, "stuck": 60}.get(question.texts["M"], 0))
        return says(question)

    async def main():
        model = lt.FunctionModel(judge, concurrency=4)
        async with lt.Monitor(policy("a", "x = previously(a)"), model=model) as monitor:
            steps = [asyncio.create_task(monitor.astep(1, t)) for t in ("a slow", "stuck", "no")]
            await steps[0]
            steps[1].cancel()
            turns = [await steps[2], *[turn async for turn in monitor.awatch([(1, "a")])]]
            return [(turn.number, turn["x"]) for turn in [*turns, await monitor.astep(1, "no")]]

    assert asyncio.run(main()) == [(2, True), (3, False), (4, True)]


def test_plain_steps_work_from_threads_and_inside_a_loop():
    monitor = monitor_of("a", "x = once(a)")

    async def in_a_notebook():
        return monitor.step(0, "no")

    with monitor, ThreadPoolExecutor(4) as threads:
        numbers = threads.map(lambda _: monitor.step(0, "a").number, range(40))
        assert sorted(numbers) == list(range(1, 41))
    assert asyncio.run(in_a_notebook())["x"]


def test_a_forgotten_conversation_starts_anew():
    monitor = monitor_of("a", "x = once(a)")
    monitor.step(7, "a")

    monitor.forget("7")

    assert (len(monitor), 7 in monitor, monitor.step(7, "no")["x"]) == (0, False, False)


def test_a_stream_forgets_at_the_place_that_it_has_read_to():
    monitor = monitor_of("a", "x = once(a)")

    def events():
        yield from [(7, "a"), (7, "no")]
        monitor.forget(7)
        yield 7, "no"

    found = [(turn.number, turn["x"]) for turn in monitor.watch(events())]

    assert (found, monitor.step(7, "no").number) == ([(1, True), (2, True), (1, False)], 2)


@pytest.mark.parametrize("dtype", [None, "Int64", "string"])
def test_a_gap_in_a_column_of_keys_spoils_only_its_own_row(dtype):
    monitor, keys = monitor_of("a", "x = once(a)"), pd.Series([7, None, 7], dtype=dtype)

    turns = monitor.watch(zip(keys, ["a", "a", "no"], strict=True))

    assert ([turn["x"] for turn in turns], 7 in monitor) == ([True, None, True], True)


def test_the_state_stays_small_and_holds_no_text(tmp_path):
    monitor, sizes = monitor_of("a b", "x = since(not b, a) or once(within(4, a and b))"), []

    for rounds in (3, 600):
        chat(monitor, *["a secret", "b secret", "a? secret"] * rounds)
        monitor.save(tmp_path / "state")
        sizes.append((tmp_path / "state").stat().st_size)

    assert sizes[1] < sizes[0] + 100
    assert "secret" not in (tmp_path / "state").read_text()


def test_a_saved_state_shows_no_key_and_nothing_read_from_a_message(tmp_path):
    doc = lt.parse("```(M:str)``` {{let account:int = [[it]]}}\n```\nx = once(account > 9)\n```")
    model, path = lt.FunctionModel(lambda question: question.texts["M"]), tmp_path / "state"
    monitor = lt.Monitor(doc, model=model)
    monitor.step("orla@example.com", "4417123456")
    monitor.save(path)
    lt.Monitor(doc, model=model).restore(path).save(path)

    turn = lt.Monitor(doc, model=model).restore(path).step("orla@example.com", "1")

    assert turn.earlier() == [(1, "account", 4417123456)]
    assert "orla@" not in path.read_text()
    assert "4417123456" not in path.read_text()


def test_restored_conversations_are_counted_found_and_forgotten(tmp_path):
    monitor = monitor_of("a", "x = once(a)")
    list(monitor.watch((key, "a") for key in (1, 2, 3)))
    monitor.save(tmp_path / "state")
    monitor.restore(tmp_path / "state").forget(1)
    monitor.step(2, "no")
    monitor.save(tmp_path / "state")

    monitor.restore(tmp_path / "state")

    assert (len(monitor), [key in monitor for key in (1, 2, 3)]) == (2, [False, True, True])


@pytest.mark.parametrize("restored", [False, True])
def test_a_monitor_does_not_save_over_what_another_saved_meanwhile(tmp_path, restored):
    path, (first, second) = tmp_path / "state", (monitor_of("a", "x = once(a)") for _ in "12")
    if restored:
        first.save(path)
        second.restore(path)
    first.step("ann", "a")
    second.step("bob", "a")
    first.save(path)

    with pytest.raises(lt.InputError, match="another monitor has saved"):
        second.save(path)

    assert "bob" in second
    assert "ann" in second.restore(path)


def test_a_monitor_that_starts_afresh_replaces_an_older_state(tmp_path):
    for key in ("ann", "bob"):
        monitor = monitor_of("a", "x = once(a)")
        monitor.step(key, "a")
        monitor.save(tmp_path / "state")

    assert "ann" not in monitor.restore(tmp_path / "state")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("once(love)", "within(9, love)", r"added `within\(9, love\)`; removed `once\(love\)`"),
        ("money and", "money or", "changed `scam`"),
        ("it is love", "it is fond", "changed `love`"),
    ],
)
def test_a_state_of_other_logic_is_refused_with_the_cause(tmp_path, old, new, cause):
    text, model = source("money love checked", SCAM), lt.FunctionModel(says)
    lt.Monitor(lt.parse(text), model=model).save(tmp_path / "state")

    with pytest.raises(lt.InputError, match=f"other logic: .*{cause}"):
        lt.Monitor(lt.parse(text.replace(old, new)), model=model).restore(tmp_path / "state")


def test_a_state_outlives_edits_to_prose_comments_and_order(tmp_path):
    before = monitor_of("a b", "x = once(a)\ny = once(b)")
    before.step(1, "a")
    before.bookmark = "offset 12"
    before.save(tmp_path / "state")

    after = monitor_of("b a", "y = once(b)  # moved\nx = once(a)").restore(tmp_path / "state")

    assert (dict(after.step(1, "no")), after.bookmark) == ({"x": True, "y": False}, "offset 12")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-70], "damaged"),
        (lambda text: text.replace('\n["', '\n["0'), "damaged"),
        (lambda text: text.replace('"format":2', '"format":3'), "has format 3"),
        (lambda text: text.replace('"logic":', '"logic":1,"was":'), "no valid `logic`"),
        (lambda _: "", "not a saved state"),
        (lambda _: json.dumps([1]), "not a saved state"),
    ],
)
def test_a_spoilt_state_is_refused_and_the_monitor_keeps_its_own(tmp_path, spoil, cause):
    monitor, path = monitor_of("a", "x = once(a)"), tmp_path / "state"
    monitor.step("chat", "a")
    monitor.save(path)
    path.write_text(spoil(path.read_text()))

    with pytest.raises(lt.InputError, match=cause):
        monitor.restore(path)
    assert "chat" in monitor


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda monitor: monitor.step(1.5, "a"), "a text or a whole number"),
        (lambda monitor: monitor.step(2.0**53, "a"), "lost digits"),
        (lambda monitor: list(monitor.watch(["hi"])), "a pair"),
        (lambda monitor: list(monitor.watch("hi")), "a list or a stream"),
        (lambda monitor: [monitor.step(1, "a") for _ in monitor.watch([(1, "a")])], "watching"),
        (lambda monitor: asyncio.run(monitor.astep(1, "a")), "another event loop"),
        (lambda monitor: monitor.save("no/such/folder/state"), "cannot write"),
        (lambda monitor: monitor.restore("no such file"), "cannot read"),
    ],
)
def test_bad_input_is_named(call, cause):
    with monitor_of("a", "x = once(a)") as monitor, pytest.raises(lt.InputError, match=cause):
        call(monitor)


@pytest.mark.parametrize(
    "call",
    [
        lambda doc, **options: lt.classify(doc, ["a"], **options),
        lambda doc, **options: lt.check(doc, {"M": "a"}, **options),
        lambda doc, **options: lt.test(doc, [("a", True)], **options),
        lambda doc, **options: lt.tune(doc, [("a", True)], **options),
    ],
)
def test_calls_for_lone_messages_name_the_monitor(call):
    with pytest.raises(lt.InputError, match=r"`once\(a\)`.*`lt.Monitor`"):
        call(policy("a", "x = once(a)"), model=lt.FunctionModel(says))
