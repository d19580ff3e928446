"""The arguments and options that commands share."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from logitext.analysis.flags import hidden_outputs, how_to_list, why_hidden
from logitext.classifying.run import Options
from logitext.classifying.values import check_given, read_scalar
from logitext.cli.files import FILE, OUTPUT_OR_STDOUT, load_policy
from logitext.cli.printing import note
from logitext.errors import InputError
from logitext.language.document import Document, Value
from logitext.models.interface import Model
from logitext.models.naming import resolve_model

POSITIVE = click.IntRange(min=1)

policy_argument = click.argument("policy", type=FILE)
evidence_option = click.option(
    "--evidence", is_flag=True, help="Find the sentences that carry each clause of a reason."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
results_option = click.option(
    "-o", "--output", type=OUTPUT_OR_STDOUT, help="Write .csv, .tsv, .jsonl, .json or .xlsx."
)
set_option = click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", help="Give a variable a value."
)
examples_option = click.option(
    "--examples", is_flag=True, help="Have the model write a message for each region."
)
cache_option = click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    help="The store's folder.  [default: $LOGITEXT_CACHE, else the user's cache folder]",
)


def search_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options of a command that searches for texts."""
    style = click.option(
        "--style", default="", show_default=False, help='A voice, such as "in-game chat, casual".'
    )
    rounds = click.option(
        "--rounds", type=POSITIVE, default=5, help="How often to try a target before moving on."
    )
    return style(rounds(command))


def policy_options(command: Callable[..., Any], *, tuned: bool = True) -> Callable[..., Any]:
    """Add POLICY and `--set`. The command gets them read, as `doc` and `given`."""

    @policy_argument
    @set_option
    @functools.wraps(command)
    def gather(policy: Path, settings: tuple[str, ...], **arguments: Any) -> Any:
        doc = load_policy(policy, tuned=tuned)
        if hidden := hidden_outputs(doc):
            note(f"{why_hidden(hidden)}; {how_to_list(doc, doc.outputs)}")
        return command(doc=doc, given=read_settings(doc, settings), **arguments)

    return gather


def model_options(
    *, writes: bool = False, tuned: bool = True, optional: bool = False, confirms: bool = False
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add the options of every run. The command gets them as one argument, `options`.

    If the model is `optional`, there is no default one, and `options` is empty without `--model`.
    """
    count = click.IntRange(min=0)
    declared = [
        click.option(
            "--model",
            metavar="NAME",
            help="local, local:quick, local:<hub id or folder> or openai:<name>; or two joined"
            " by +, for a second opinion; or learnt, for the tuning's judge alone."
            + "  [default: $LOGITEXT_MODEL, else local]"
            * (not optional),
        ),
        click.option("--base-url", metavar="URL", help="The server of an openai:<name> model."),
        click.option(
            "--concurrency",
            type=POSITIVE,
            help="The most requests in flight to that server.  [default: adapts to it]",
        ),
        cache_option,
        click.option("--no-cache", is_flag=True, help="Neither read nor write the store."),
        click.option(
            "--timeout",
            type=click.FloatRange(min=0),
            metavar="SECONDS",
            help="Stop the run after this long.",
        ),
        click.option("--max-requests", type=count, help="Send no more requests than this."),
        click.option("--max-tokens", type=count, help="Use no more tokens than this, in and out."),
    ]
    if tuned:
        declared += [
            click.option(
                "--tuning",
                type=FILE,
                help="A file from tune.  [default: NAME.tuning.json beside NAME.lt, if any]",
            ),
            click.option(
                "--no-tuning", is_flag=True, help="Use neither tuned thresholds nor a learnt judge."
            ),
        ]
    if writes:
        declared += [
            click.option("--writer", metavar="NAME", help="Another model for writing messages."),
            click.option("--seed", type=count, help="Another seed gives other messages."),
        ]
    if confirms:
        declared += [
            click.option(
                "--confirm-with",
                metavar="NAME",
                help="An independent judge, which must agree on what decides each case."
                "  [default: the other embedded judge, if the model is local]",
            ),
            click.option("--no-confirm", is_flag=True, help="Take the one judge's word."),
        ]

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gather(**arguments: Any) -> Any:
            if optional and arguments["model"] is None:
                return command(options=_no_options(arguments), **arguments)
            options = _take_options(arguments)
            return command(options=options, **arguments)

        return functools.reduce(lambda inner, option: option(inner), reversed(declared), gather)

    return decorate


def _take_options(arguments: dict[str, Any]) -> Options:
    model, writer = arguments.pop("model"), arguments.pop("writer", None)
    server = {name: arguments.pop(name) for name in ("base_url", "concurrency")}
    cache, no_cache = arguments.pop("cache"), arguments.pop("no_cache")
    tuning, no_tuning = arguments.pop("tuning", None), arguments.pop("no_tuning", False)
    options = Options(
        model=resolve_model(model, **server),
        writer=resolve_model(writer, **server) if writer else None,
        cache=False if no_cache else cache,
        timeout=arguments.pop("timeout"),
        max_requests=arguments.pop("max_requests"),
        max_tokens=arguments.pop("max_tokens"),
        seed=arguments.pop("seed", None),
        tuning=False if no_tuning else tuning,
    )
    if second := arguments.pop("confirm_with", None):
        options["confirm_with"] = resolve_model(second, **server)
    if arguments.pop("no_confirm", False):
        options["confirm_with"] = False
    models = (options["model"], options["writer"], options.get("confirm_with"))
    if any(server.values()) and not any(
        isinstance(model, Model) and model.remote for model in models
    ):
        raise InputError("--base-url and --concurrency need a model named `openai:<name>`")
    return options


def _no_options(arguments: dict[str, Any]) -> Options:
    for name in (*Options.__annotations__, "base_url", "concurrency", "no_cache", "no_tuning"):
        if (value := arguments.pop(name, None)) is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} needs --model")
    return Options()


def read_pairs(option: str, pairs: Iterable[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"{option} takes a pair such as NAME=VALUE, but `{pair}` has no `=`")
        if found.setdefault(name.strip(), value) != value:
            raise InputError(f"{option} gives `{name}` two different values")
    return found


def read_settings(doc: Document, settings: Iterable[str]) -> dict[str, Value]:
    """Return the values of `--set`, each as its variable's type."""
    given: dict[str, object] = {}
    for name, text in read_pairs("--set", settings).items():
        value = None if name in doc.texts or name in doc.choices else read_scalar(doc, name, text)
        given[name] = text if value is None else value
    return check_given(doc, given)
