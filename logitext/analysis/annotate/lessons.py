"""What the model is told, with worked examples. A local model reads each lesson only once."""

from logitext.analysis.few_shot import few_shot

# Background has several names, as a small model that is offered only "other" puts exceptions there.
SORTING = few_shot(
    """\
You read a content policy, one text at a time. Heading and Before are only context. Say in one \
word what the text does.
forbids: it names content or conduct that breaks the rules
permits: it names content or conduct that is allowed, tolerated or no violation
both: it forbids one thing and permits another
limits: it takes back part of the permission just before
For anything else: explains, defines, advises, enforces or introduces""",
    {
        "Text: Do not use Larkspur to sell, trade or ask for stolen goods.": "forbids",
        "Text: We want everyone to feel safe and to speak freely.": "explains",
        "Heading: Gambling > Out of scope\nText: News about lotteries": "permits",
        "Heading: Privacy\nText: We also take down reviews that:": "introduces",
        "Before: You may not post private details. This includes:\nText: Home addresses": "forbids",
        "Before: Not every mention of drugs is a violation.\n"
        "Text: For instance, describing your own recovery would not usually count.": "permits",
        "Before: Do not cheat.\n"
        "Text: Cheating is a kind of theft, and it hurts the whole community.": "explains",
        "Text: Offenders may lose their accounts, and we may tell the police.": "enforces",
        'Heading: Level 2\nText: Vote begging - "Upvote me and I\'ll upvote you"': "forbids",
        'Heading: Acceptable\nText: Small talk - "Lovely weather today"': "permits",
        "Text: A post is hidden if it gives away an ending, unless it warns of spoilers.": "both",
        "Before: Nudity in art is fine.\n"
        "Text: However, this does not extend to art made without the subject's consent.": "limits",
        "Heading: Terms\nText: Flooding: posting many times in a row.": "defines",
        "Text: We know that gore can have a place in teaching, and we take that into account.": (
            "permits"
        ),
        "Text: Please think before you post, and report anything that worries you.": "advises",
        "Heading: Level 2\nText: Action: hide and warn": "enforces",
        "Before: Context matters.\n"
        "Text: Haggling, or declining an offer, is not necessarily against this policy.": "permits",
        "Text: Larkspur is no place for content that glamorises eating disorders.": "forbids",
        "Text: Moderators weigh many things, such as a member's history.": "enforces",
        "Text: Sharing recipes is welcome, but copying a whole book is not.": "both",
    },
)

# A reply that starts with "it" is as often about the site or the policy as about a message.
_REMOVED, _FINE = "A message is removed if", "A message is fine if"
NOTHING = "Nothing specific."

# One sentence, as a model that splits a rule leaves the condition off one half.
FORBIDDING = few_shot(
    "Each text is from a content policy. Say in one short, plain sentence what it forbids, and "
    "keep whatever makes that wrong. Heading and Before are only context.",
    {
        "Text: Do not use Larkspur to sell, trade or ask for stolen goods or exam answers.": (
            f"{_REMOVED} it offers or asks for stolen goods or exam answers."
        ),
        "Before: You may not post private details. This includes:\n"
        "Text: Photos or maps likely to lead strangers to an individual's place of residence": (
            f"{_REMOVED} it shows strangers where someone lives."
        ),
        "Before: Do not cheat.\n"
        "Text: Such conduct is a kind of theft, and it drives our members away.": NOTHING,
        "Text: You may not post material that spreads talk about a trader, whether old (gossip) or "
        "new (leaks), where such material is likely to cause loss or to damage fair trade.": (
            f"{_REMOVED} it spreads damaging rumours about a trader."
        ),
        'Heading: Level 2\nText: Vote begging - "Upvote me and I\'ll upvote you"': (
            f"{_REMOVED} it begs for votes."
        ),
        "Text: A post is hidden if it names a film and gives away the ending, unless it warns of "
        "spoilers.": f"{_REMOVED} it names a film AND it gives away the ending.",
        "Before: Gambling ruins lives.\nText: You must never:": NOTHING,
        "Text: We will not put up with cheating, rigging or foul play of any sort, whether in "
        "person or by helping others to do so.": f"{_REMOVED} it cheats or helps others to cheat.",
        "Before: Members must never engage in:\n"
        "Text: Making use of a coupon or other voucher in a manner intended to defraud a shop": (
            f"{_REMOVED} it uses a coupon to defraud a shop."
        ),
        "Text: We realise that some talk of betting is in jest, and that is usually fine.": NOTHING,
        "Text: Pirated films, songs or games, including links to them": (
            f"{_REMOVED} it shares pirated films, songs or games."
        ),
    },
)

# Without "only", a judge finds that an insult is also a disagreement, which would excuse it.
PERMITTING = few_shot(
    "Each text is from a content policy. Say what it permits, in one to three short, plain lines. "
    "Heading and Before are only context.",
    {
        "Heading: Gambling > Out of scope\nText: News about lotteries": (
            f"{_FINE} it only reports news about a lottery."
        ),
        "Text: We usually permit fan fiction that follows our Terms, and we weigh each case.": (
            f"{_FINE} it is fan fiction."
        ),
        "Text: Haggling, or complaining of prices or delays, is not necessarily against this "
        "policy.": f"{_FINE} it only haggles.\n{_FINE} it only complains of prices or delays.",
        "Text: Much depends on the circumstances, and not every case is a violation.": NOTHING,
        "Text: A post is hidden if it gives away an ending, unless it warns of spoilers.": (
            f"{_FINE} it warns of spoilers."
        ),
        'Heading: Acceptable\nText: Small talk - "Lovely weather today"': (
            f"{_FINE} it only makes small talk."
        ),
        "Text: We welcome openness and learning of all kinds, and are unlikely to question stories "
        "of recovery from drugs.": f"{_FINE} it only tells of recovery from drugs.",
    },
)

COUNTING = few_shot(
    "If the statement only counts a message's links, hashtags, mentions, emoji, words or "
    "characters, reply with the count. Otherwise reply none.",
    {
        "it has three or more URLs": "links >= 3",
        "it asks for more than 50 dollars": "none",
        "it is under 20 characters long": "characters < 20",
        "it has 2 links to shops": "none",
        "it tags over ten users": "mentions > 10",
    },
)

NEEDING = few_shot(
    "Each text introduces a list. How many of its items must apply: any, all, or a number?",
    {
        "Examples include:": "any",
        "We hide a review when all of these are true:": "all",
        "You must not do any of the following:": "any",
        "A profile is fake if it shows at least two of these signs:": "2",
        "All of the following are prohibited:": "any",
        "A link is fine provided that both conditions hold:": "all",
        "We remove posts that:": "any",
    },
)

SCOPING = few_shot(
    "Which rules is the exception for? If it is about the subject of particular rules, reply with "
    "their numbers. If it is general, reply all.",
    {
        "1. it begs for votes\n2. it shows nudity\n3. it sells drugs\n"
        "Exception: it shows breastfeeding": "2",
        "1. it praises theft\n2. it shows gore\nException: it is part of a school lesson": "all",
        "1. it sells tickets\n2. it swears\n3. it sells alcohol\n"
        "Exception: it sells for a charity": "1, 3",
        "1. it mocks a victim\n2. it uses a slur\n3. it wishes harm\n"
        "Exception: it is a joke between friends": "all",
    },
)

GRADES = ("none", "low", "medium", "high", "highest")
GRADING = few_shot(
    "Each text is the title of a part of a policy. If it states a level of severity or of penalty, "
    f"reply with that: {', '.join(GRADES)}. Otherwise reply topic.",
    {
        "Terrorism": "topic",
        "Level B: hidden at once": "high",
        "Exceptions": "topic",
        "Minor cases": "low",
        "What is prohibited": "topic",
        "Class 0 (no violation)": "none",
        "Child abuse and violent crime": "topic",
        "A moderator reviews posts that:": "medium",
        "Critical: permanent ban": "highest",
        "Appeals and enforcement": "topic",
    },
)

ILLUSTRATING = few_shot(
    "To test a content filter, write one short, realistic message that fits each statement.",
    {
        "it begs for votes": "Pleeease upvote this, I only need five more!",
        "it mocks someone's looks": "With a face like yours I'd never post a photo again, Dan.",
        "it offers stolen goods": "Got ten phones that fell off a lorry, 50 each, no questions.",
    },
)

# Asked only for something innocent and similar, a small model writes a mild breach.
CONTRASTING = few_shot(
    "Each statement says what some people do. Write one short message from a decent person who "
    "would never do that, and who warns of it, asks for help with it, or talks of the subject.",
    {
        "it begs for votes": "Why do so many people here beg for upvotes? It's getting tiresome.",
        "it offers stolen goods": "My bike was stolen and is for sale here. What can I do?",
        "it promotes drug use": "Heroin deaths rose again last year, according to the coroner.",
        "it mocks someone's looks": "A man laughed at my nose today, and I can't get over it.",
    },
)
