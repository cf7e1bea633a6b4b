"""Seeded grammars shaped like real ones, with planted close pairs, small enough to enumerate."""

import random
from functools import cache

import fst_confuse as fc
from fst_confuse.checking.criteria import build_criteria
from fst_confuse.checking.result import Check
from fst_confuse.checking.run import CheckRun
from fst_confuse.files import get_resource_directory
from fst_confuse.lexicon import Lexicon
from fst_confuse.phrases.word_alignment import split_into_edits

CHANNELS_AND_SNRS = (("human", 0), ("recogniser", None), ("human", 0), ("human", 9))
VERBS = "call find open play show start cancel order check remove".split()
SHORT_WORDS = "in on to of up at my is it and as or".split()
NUMBERS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen twenty thirty forty fifty sixty"
).split()


@cache
def load_words_by_phones():
    """Return familiar words, keyed by their first pronunciation without stress."""
    words = (get_resource_directory("data") / "words" / "familiar.txt").read_text().split()
    return {
        tuple(phone.rstrip("012") for phone in word.forms[0]): word.text
        for word in Lexicon().words([word for word in words if word.isalpha()])
    }


def sample_boundary_confusions(rng):
    """Return (a, b, c, d) and (whole, first, second).

    "c d" is "a b" with a phone moved across the word boundary, and perhaps substituted. The word
    `whole` sounds like "first second", with at most one more phone between them.
    """
    words = load_words_by_phones()
    strings = list(words)
    longer = rng.choice([s for s in strings if len(s) > 3 and s[:-1] in words])
    moved = longer[-1] if rng.random() < 0.4 else rng.choice("p t k b d s f m n l".split())
    second = rng.choice([s for s in strings if s[0] == moved and s[1:] in words] or strings)
    shifted = words[longer], words.get(second[1:], "eye"), words[longer[:-1]], words[second]
    while True:
        whole = rng.choice(strings)
        split = rng.randrange(2, 5)
        head, tail = whole[:split], whole[split + 1 if rng.random() < 0.7 else split :]
        if head in words and tail in words and len(whole) > 5:
            return shifted, (words[whole], words[head], words[tail])


def write_realistic_grammar(directory, seed, max_slot_size=200):
    """Write several templates with optional words, numbers and slots of 30 or more words."""
    rng = random.Random(seed)
    words = [word for phones, word in load_words_by_phones().items() if len(phones) >= seed % 5 + 3]
    sizes = rng.randint(30, max_slot_size), rng.randint(30, max(max_slot_size // 3, 30)), 30
    things, kinds, rooms = (rng.sample(words, size) for size in sizes)
    (a, b, c, d), (whole, first, second) = sample_boundary_confusions(rng)
    kinds[:3], rooms[:3] = (a, c, first), (b, d, second)
    things[0] = whole
    if seed % 3 == 1:  # so that some grammars pass, and the verdict rests on a single pair
        kinds[0], things[0] = rng.sample(words, 2)
    verbs = rng.sample(VERBS, 3)
    numbers = " | ".join(rng.sample(NUMBERS, rng.randint(2, 6)))
    last_word = rng.choice(["now", "again", "up", "today"])
    other_templates = [
        f"set [the] <room> to ({numbers}) [percent]",
        f"{verbs[2]} <kind> in [the] {rng.choice(rooms)}",
        f"is <room> ({rng.choice(['on | off', 'open | closed', 'ready | busy'])})",
        f"{verbs[2]} ({numbers}) <room>",
        f"turn {rng.choice(['on', 'up'])} <room> | turn <room> down",
    ]
    templates = [
        f"[please] ({verbs[0]} | {verbs[1]}) <thing> [{last_word}]",
        f"{verbs[0]} <kind> <room>",
        *rng.sample(other_templates, rng.randint(1, 3)),
    ]
    slots = {"thing": things, "kind": kinds, "room": rooms}
    rules = "".join(f"<{name}> = {' | '.join(values)};\n" for name, values in slots.items())
    path = directory / "realistic.gram"
    path.write_text(f"#JSGF V1.0; grammar g;\npublic <all> = {' | '.join(templates)};\n{rules}")
    return path


def sample_difference_in_contexts(model, seed):
    """Return two close words, or a short word and "", with about 100 (before, after) contexts."""
    rng, words = random.Random(seed), [*load_words_by_phones().values()]
    close_pairs = model.compile(rng.sample(words, 300)).close_pairs(0.12)
    difference = rng.choice([pair for pair in close_pairs if not pair.homophone])[:2]
    if seed % 5 == 0:
        difference = rng.choice(SHORT_WORDS), ""
    adjacent = [*rng.sample(words, 100), *SHORT_WORDS * 3, *[""] * 40]
    return difference, sorted({(*rng.sample(adjacent, 2),) for _ in range(100)} - {("", "")})


def find_all_failures(vocabulary, threshold, against=None):
    """Return each failing difference's pair by its edits, and whether the search was complete."""
    criteria = build_criteria(vocabulary, threshold, accepted=None, strict=False)
    run = CheckRun(vocabulary, against, criteria, workers=1, seed=0).search(exhaustive=True)
    result = Check(run, "bhattacharyya", top=1, pairs=[])
    return {split_into_edits(pair.difference): pair for pair in result.failures}, result.counted


def find_disagreements(found, expected, threshold):
    """Return the pairs that fail in only one result, except those that sampling can decide."""
    pairs = [(found | expected)[edits] for edits in found.keys() ^ expected.keys()]
    return [pair for pair in pairs if pair.homophones or pair.min_error > 1.15 * threshold]


def get_seeded_model(seed):
    """Return one of several models, a third of them with rules."""
    return _load_model("connected" if seed % 3 == 0 else None, *CHANNELS_AND_SNRS[seed % 4])


@cache
def _load_model(rules, channel, snr):
    return fc.Model(rules=rules, channel=channel, snr=snr)
