"""`logitext lsp` as a process, driven by pygls's client as an editor would."""

import asyncio
import re
import sys
from collections import defaultdict
from itertools import count

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.client import LanguageClient

GROUPS = """```(M:str, verified)```
😀 {{let race = [[it names a race]]}} or {{let faith = [[it names a faith]]}}
```
named = (race or faith) and not verified
```
"""
POLICY = """```(M:str, verified)```
# Hate 😀\u2028\x0c
👩‍👩‍👧 A threat: {{let threat = [[it threatens {{forsome [[death]], [[harm]]}}]] where "it" is M}}
<!-- {{let threat = [[an old one]]}} -->
```
use "groups.lt" as groups  # no threat here
remove = Or(threat.1, threat) and groups.named and groups.race
```
"""


class Editor:
    """It counts in UTF-16, and breaks lines only where the protocol says."""

    def __init__(self, runner):
        self.run, self.texts, self._versions = runner.run, {}, count()
        self._published = defaultdict(asyncio.Queue)
        self.client = LanguageClient("test", "1")

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self._published[params.uri].put_nowait(params)

    def notify(self, method, params):
        async def send():
            getattr(self.client, f"text_document_did_{method}")(params)

        self.run(send())

    def write(self, path, text):
        """Open the file with this text, or edit it. Returns its diagnostics."""
        uri, version = path.as_uri(), next(self._versions)
        if uri in self.texts:
            changes = [types.TextDocumentContentChangeWholeDocument(text)]
            identifier = types.VersionedTextDocumentIdentifier(version, uri)
            self.notify("change", types.DidChangeTextDocumentParams(identifier, changes))
        else:
            item = types.TextDocumentItem(uri, "logitext", version, text)
            self.notify("open", types.DidOpenTextDocumentParams(item))
        self.texts[uri] = text
        while (published := self.next_for(path)).version != version:
            pass
        return list(published.diagnostics)

    def close(self, uri):
        del self.texts[uri]
        self.notify("close", types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri)))

    def next_for(self, path):
        return self.run(asyncio.wait_for(self._published[path.as_uri()].get(), 60))

    def ask(self, method, path, after=None, **more):
        """With the cursor just `after` the first occurrence of some text."""
        uri = path.as_uri()
        if after is not None:
            lines = self.texts[uri][: self.texts[uri].index(after) + len(after)].split("\n")
            more["position"] = types.Position(len(lines) - 1, len(utf16(lines[-1])) // 2)
        method = f"textDocument/{method}"
        params = types.METHOD_TO_TYPES[method][2]
        params = params(text_document=types.TextDocumentIdentifier(uri), **more)

        async def request():
            return await self.client.protocol.send_request_async(method, params)

        return self.run(request())

    def rename(self, path, after, name):
        """The new text of each file that changes, by its name."""
        changes, texts = self.ask("rename", path, after, new_name=name).changes, {}
        for uri, edits in changes.items():
            file = path.with_name(uri.rpartition("/")[2])
            lines = (self.texts.get(uri) or file.read_bytes().decode()).split("\n")
            for edit in reversed(edits):
                start, end = edit.range.start, edit.range.end
                line = utf16(lines[start.line])
                line = line[: 2 * start.character] + utf16(name) + line[2 * end.character :]
                lines[start.line] = line.decode("utf-16-le")
            texts[file.name] = "\n".join(lines)
        return texts


def utf16(text):
    return text.encode("utf-16-le")


def within(text, place):
    line = utf16(re.split("\r\n|\n", text)[place.start.line])
    return line[2 * place.start.character : 2 * place.end.character].decode("utf-16-le")


@pytest.fixture(scope="module")
def running():
    with asyncio.Runner() as runner:
        editor = Editor(runner)
        client = editor.client
        runner.run(client.start_io(sys.executable, "-m", "logitext", "lsp", "--stdio"))
        begun = client.initialize_async(types.InitializeParams(types.ClientCapabilities()))
        editor.capabilities = runner.run(begun).capabilities
        yield editor

        async def stop():
            await client.shutdown_async(None)
            client.exit(None)
            await client.stop()

        runner.run(stop())


@pytest.fixture
def editor(running):
    yield running
    for uri in list(running.texts):
        running.close(uri)


@pytest.fixture
def path(tmp_path):
    (folder := tmp_path / "my rulés").mkdir()
    (folder / "groups.lt").write_bytes(GROUPS.replace("\n", "\r\n").encode())
    return folder / "policy.lt"


SAVED_AS = pytest.mark.parametrize(
    "text", [POLICY, POLICY.replace("\n", "\r\n"), f"\ufeff{POLICY}"], ids=["lf", "crlf", "bom"]
)


@SAVED_AS
def test_diagnostics_follow_each_edit_and_underline_the_right_words(editor, path, text):
    slipped = text.replace("is M", "is N").replace("verified", "verified:itn")

    mistakes = [each for each in editor.write(path, slipped) if each.code == "mistake"]
    findings = editor.write(path, text)

    assert "itn" in [within(slipped, each.range) for each in mistakes]
    assert ("consumed-rule", "threat.1") in [(f.code, within(text, f.range)) for f in findings]
    assert all(each.code != "mistake" for each in findings)


def test_a_rule_is_checked_again_when_what_it_reads_changes(editor, path):
    text = "```(a:bool, b:bool, c:bool)(y)\nx = a and c\ny = b or x\n```"

    assert editor.write(path, text) == []
    assert [f.code for f in editor.write(path, text.replace("a and", "b and"))] == ["consumed-rule"]
    assert editor.write(path, text) == []


def test_an_unsaved_edit_to_a_used_file_shows_in_the_policy_that_uses_it(editor, path):
    editor.write(path, POLICY)

    editor.write(path.with_name("groups.lt"), GROUPS.replace("or faith", "or fiath"))

    (mistake,) = [each for each in editor.next_for(path).diagnostics if each.code == "mistake"]
    assert within(POLICY, mistake.range) == '"groups.lt"'
    assert "unknown variable `fiath`" in mistake.message
    assert mistake.related_information[0].location.uri == path.with_name("groups.lt").as_uri()


def test_word_lists_and_patterns_are_understood(editor, path):
    text = '```(M:str)\nuse "bad.txt" as bad\nx = matches(M, bad) or count(M, r"bad #") > 1\n```'
    editor.write(path.with_name("bad.txt"), "darn\n")

    assert editor.write(path, text) == []
    assert within(text, editor.ask("definition", path, "(M, ba").range) == "bad"
    assert {"bad", "matches"} <= {each.label for each in editor.ask("completion", path, "x = ")}
    renamed = text.replace("as bad", "as rude").replace("M, bad", "M, rude")
    assert editor.rename(path, "(M, ba", "rude") == {"policy.lt": renamed}


def test_closing_a_file_clears_its_diagnostics(editor, path):
    assert editor.write(path, "{{let")

    editor.close(path.as_uri())

    assert not editor.next_for(path).diagnostics


def test_a_file_that_is_no_policy_is_left_alone(editor, path):
    assert editor.write(path.with_name("notes.txt"), "{{let") == []


def test_a_text_past_the_limit_gets_one_diagnostic(editor, path):
    (mistake,) = editor.write(path, "a" * 5_000_001)

    assert "longer than the limit" in mistake.message


@SAVED_AS
def test_colours_come_from_the_grammar(editor, path, text):
    editor.write(path, text)
    data, legend = editor.ask("semanticTokens/full", path).data, editor.capabilities
    words, line, column = defaultdict(set), 0, 0
    for down, across, length, kind, _ in zip(*[iter(data)] * 5, strict=True):
        line, column = line + down, across + (0 if down else column)
        place = types.Range(types.Position(line, column), types.Position(line, column + length))
        words[legend.semantic_tokens_provider.legend.token_types[kind]].add(within(text, place))

    assert words["keyword"] == {"let", "forsome", "where", "is", "use", "as", "and"}
    assert (words["type"], words["function"]) == ({"str"}, {"Or"})
    assert words["comment"] == {"<!-- {{let threat = [[an old one]]}} -->", "# no threat here"}
    assert {"death", '"it"'} <= words["string"]
    assert {"threat", "threat.1", "groups.race"} <= words["variable"]


def test_hover_and_definition_reach_into_lists_and_used_files(editor, path):
    editor.write(path, POLICY)

    place = editor.ask("definition", path, "groups.ra")

    assert place.uri == path.with_name("groups.lt").as_uri()
    assert within(GROUPS, place.range) == "race"
    assert editor.ask("hover", path, "groups.ra").contents.value == "race: it names a race"
    assert "threat.2: it threatens harm" in editor.ask("hover", path, "Or(thr").contents.value
    assert editor.ask("hover", path, "A thr") is None


def test_the_outline_lists_the_names_in_reading_order(editor, path):
    editor.write(path, POLICY)

    symbols = editor.ask("documentSymbol", path)

    assert [each.name for each in symbols] == ["M", "verified", "threat", "remove"]


@pytest.mark.parametrize(
    ("typed", "some", "none"),
    [
        ("```\nx = groups.r‸\n```", {"groups.race", "threat", "AtLeast", "not"}, {"and", "let"}),
        ("```\nx = threat ‸\n```", {"and", "or", "if", "in"}, {"threat"}),
        ("```\n‸\n```", {"assert", "use", "threat"}, {"where"}),
        ("```(n:‸)```", {"int", "Literal"}, {"threat"}),
        ("{{‸", {"let"}, {"threat"}),
        ("{{let x = [[it is ‸]]}}", set(), {"threat", "and"}),
        ("{{let x = [[it]] ‸}}", {"where", "like", "unlike"}, {"threat"}),
        ('{{let x = [[it]] where "it" is ‸', {"M"}, {"AtLeast"}),
        ("In prose, th‸", set(), {"threat"}),
    ],
)
def test_completion_offers_what_can_stand_at_the_cursor(editor, path, typed, some, none):
    editor.write(path, POLICY + typed.replace("‸", ""))

    items = editor.ask("completion", path, POLICY + typed.partition("‸")[0])

    assert some <= {each.label for each in items}
    assert none.isdisjoint(each.label for each in items)


@SAVED_AS
def test_rename_changes_the_name_and_no_prose_or_comment(editor, path, text):
    editor.write(path, text)

    renamed = editor.rename(path, "Or(thr", "menace")

    expected = text.replace("let threat", "let menace", 1)
    assert renamed == {"policy.lt": expected.replace("threat.1, threat", "menace.1, menace")}


def test_rename_reaches_used_files_and_their_other_users(editor, path):
    other = '```(M:str)\nuse "groups.lt" as g\nrace = g.race\n```'
    path.with_name("other.lt").write_text(other)
    editor.write(path, POLICY)

    renamed = editor.rename(path, "groups.ra", "origin")

    assert renamed == {
        "policy.lt": POLICY.replace("groups.race", "groups.origin"),
        "other.lt": other.replace("g.race", "g.origin"),
        "groups.lt": re.sub(r"race(?= [=o])", "origin", GROUPS).replace("\n", "\r\n"),
    }
    context = types.ReferenceContext(include_declaration=False)
    assert len(editor.ask("references", path, "groups.ra", context=context)) == 3


def test_a_shared_input_is_renamed_in_both_files_and_a_lone_text_or_an_alias_in_one(editor, path):
    editor.write(path, POLICY)

    assert set(editor.rename(path, "verif", "trusted")) == {"policy.lt", "groups.lt"}
    assert set(editor.rename(path, "is M", "post")) == {"policy.lt"}
    assert editor.rename(path, "as gr", "g") == {"policy.lt": re.sub("groups(?!.lt)", "g", POLICY)}


@pytest.mark.parametrize(
    ("after", "name", "cause"),
    [
        ("Or(thr", "remove", "already has a meaning"),
        ("Or(thr", "verified", "already has a meaning"),
        ("Or(thr", "groups", "already has a meaning"),
        ("groups.ra", "faith", "already has a meaning"),
        ("verif", "named", "already has a meaning"),
        *(("Or(thr", bad, "cannot be a name") for bad in ("and", "True", "a b", "a.b", "1a", "")),
    ],
)
def test_rename_refuses_a_clash_and_what_is_no_name(editor, path, after, name, cause):
    editor.write(path, POLICY)

    with pytest.raises(JsonRpcException, match=cause):
        editor.rename(path, after, name)


def test_rename_refuses_to_join_an_input_to_one_of_a_used_file(editor, path):
    editor.write(path, POLICY.replace("verified", "staff"))

    with pytest.raises(JsonRpcException, match="already has a meaning"):
        editor.rename(path, "staf", "verified")


def test_rename_refuses_while_a_mistake_may_hide_the_name(editor, path):
    editor.write(path, f"{POLICY}```\nx = M & threat\n```")

    with pytest.raises(JsonRpcException, match="line 10"):
        editor.rename(path, "Or(thr", "menace")
