import itertools
import math
import random
from collections import Counter
from contextlib import suppress

import pytest

from fst_confuse import fsts
from fst_confuse.errors import ConfuseError, InputError, LimitError
from fst_confuse.lexicon import Lexicon, list_headwords
from fst_confuse.phones import Alphabet
from fst_confuse.rules import compiler, load_rules, parse_rules

ENGLISH = Alphabet()
ABC_ALPHABET = Alphabet(("a", "b", "c"))


def apply_rules(rules, phones, alphabet=ENGLISH):
    """Return the probability of each output of R for a phrase, without its outer boundaries."""
    labels = [alphabet.labels[symbol] for symbol in f"# {phones} #".split()]
    paths = fsts.compose(fsts.build_linear_acceptor(labels), rules.fst).paths()
    outputs = Counter()
    while not paths.done():
        first, *inner, last = (alphabet.symbols[label] for label in paths.olabels() if label)
        assert first == last == "#"
        outputs[" ".join(inner)] += math.exp(-float(paths.weight()))
        paths.next()
    return dict(outputs)


@pytest.fixture(scope="module")
def cox_rules():
    return load_rules("cox2004", ENGLISH)


@pytest.mark.parametrize(
    ("underlying", "surface"),
    [
        ("f ao # ey t", "f ao # ey"),
        ("s eh v n # n ay n", "s eh v # n ay n"),
        ("s ih k s # s eh v n", "s ih k # s eh v n"),
        ("g oh l f # f ao", "g oh l # f ao"),
        ("ey t # t uw", "ey # t uw"),
        ("ey t # th r iy", "ey # th r iy"),
        ("k w ih b eh k # t uw", "k w ih b eh # t uw"),
        ("ey t # s ih k s", "ey # s ih k s"),
        ("f oh k s t r oh t # z ia r ow", "f oh k s t r oh # z ia r ow"),
        ("ey t # n ay n", "ey # n ay n"),
        ("f ay v # f ao", "f ay # f ao"),
        ("s ih k s # z ia r ow", "s ih k s # ia r ow"),
        ("ey t # f ao", "ey # f ao"),
        ("oh s k ax r", "oh s k ax"),
        ("v ih k t ax r # ey t # w ah n", "v ih k t ax # ey t # w ah n"),
    ],
)
def test_examples_of_cox_and_vinagre(cox_rules, underlying, surface):
    assert apply_rules(cox_rules, underlying) == {surface: 1}


def test_table_5_of_cox_and_vinagre(cox_rules):
    digits = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "zero"]
    letters = [word for word in list_headwords("cox2004") if word not in digits]
    lexicon = Lexicon(["cox2004"])

    def count_pronunciations(*slots):
        pronunciations = [
            [" ".join(f) for word in lexicon.words(slot) for f in word.forms] for slot in slots
        ]
        phrases = {" # ".join(words) for words in itertools.product(*pronunciations)}
        return len(phrases), len(
            {surface for phrase in phrases for surface in apply_rules(cox_rules, phrase)}
        )

    assert count_pronunciations(digits, digits, digits) == (1331, 1000)
    assert count_pronunciations(letters, digits) == (341, 290)


def test_connected_rules_keep_the_citation_form_and_are_stochastic():
    rules = load_rules("connected", ENGLISH)
    assert apply_rules(rules, "t eh1 n # p ae1 s t") == pytest.approx(
        {"t eh1 n # p ae1 s t": 0.8, "t eh1 m # p ae1 s t": 0.2}
    )
    rng = random.Random(0)
    phones = ["t", "d", "n", "s", "z", "k", "p", "y", "hh", "ih0", "ey1"]
    for _ in range(100):
        phrase = " # ".join(" ".join(rng.choices(phones, k=2)) for _ in range(4))
        outputs = apply_rules(rules, phrase)
        assert phrase in outputs
        assert sum(outputs.values()) == pytest.approx(1, abs=1e-7)


@pytest.mark.parametrize(
    ("text", "underlying", "surface"),
    [
        ("t→∅/__#s // tight", "ey1 t # s ow1", "ey1 # s ow1"),
        ("ih -> iy", "ih1 ih0 ih", "iy1 iy0 iy"),
        ("ih0 -> ax0", "ih1 ih0 ih", "ih1 ax0 ih"),
        ("t -> d / stressed (r) _ unstressed", "aa1 r t iy0 t iy0", "aa1 r d iy0 t iy0"),
        ("[+stop -voiced] -> {b, d, g} / nasal _", "m p n t p", "m b n d p"),
        ("front = iy ih\nk -> ch / _ C* front", "k l w iy1 k aa1", "ch l w iy1 k aa1"),
        ("0 -> ax / _ #", "t # t", "t ax # t ax"),
        ("0 -> hh / # _", "ey1 # ey1", "hh ey1 # hh ey1"),
        ("hh -> 0 / ## _", "hh ey1 # hh ey1", "ey1 # hh ey1"),
        ("d # y -> jh #", "d ih1 d # y uw1", "d ih1 jh # uw1"),
        ("V -> V ax / _ l", "iy1 l", "iy1 ax l"),
        ("p -> t\nt -> k", "p t", "k k"),
    ],
)
def test_rule_notation(text, underlying, surface):
    assert apply_rules(parse_rules(text, "r", ENGLISH), underlying) == {surface: 1}


def test_other_alphabets_may_spell_phones_with_any_characters():
    alphabet = Alphabet(("a:", "@", "{", "t_h", "V", "ŋ"))
    rules = parse_rules('C = t_h ŋ\n"@" -> "{" / C _ { a: V } @ 25%', "r", alphabet)
    assert apply_rules(rules, "t_h @ V", alphabet) == pytest.approx(
        {"t_h { V": 0.25, "t_h @ V": 0.75}
    )
    with pytest.raises(InputError, match="for English phones"):
        load_rules("connected", alphabet)


def make_random_rule(rng):
    def sample_symbols(symbols):
        return rng.sample(symbols, rng.randint(1, 2))

    def sample_context():
        return [
            (sample_symbols("abc#"), rng.choice(["", "", "?", "*"]))
            for _ in range(rng.randint(0, 2))
        ]

    target = [sample_symbols("abc") for _ in range(rng.randint(0, 2))]
    replacement = rng.choices("abc", k=rng.randint(0 if target else 1, 2))
    left, right = sample_context(), sample_context()
    if rng.random() < 0.15:
        left.insert(0, (["##"], ""))
    if rng.random() < 0.15:
        right.append((["##"], ""))
    return target, replacement, left, right, rng.choice([1, 0.5, 0.5, 0.3, 0])


def format_rule(target, replacement, left, right, probability):
    def format_side(side):
        templates = {"": "{%s}", "?": "({%s})", "*": "{%s}*"}
        return " ".join(templates[kind] % " ".join(symbols) for symbols, kind in side)

    change = f"{format_side((s, '') for s in target) or 0} -> {' '.join(replacement) or 0}"
    return f"{change} / {format_side(left)} _ {format_side(right)} @ {probability}"


def matches_prefix(positions, symbols):
    """Return whether the context matches a prefix of `symbols`, which end at the phrase edge."""
    if not positions:
        return True
    (allowed, kind), rest = positions[0], positions[1:]
    is_match = bool(symbols) and (symbols[0] in allowed or ("##" in allowed and len(symbols) == 1))
    return (is_match and matches_prefix(positions if kind == "*" else rest, symbols[1:])) or (
        bool(kind) and matches_prefix(rest, symbols)
    )


def apply_by_brute_force(rule, symbols):
    target, replacement, left, right, probability = rule
    pieces, index = [[(symbols[:1], 1)]], 1
    while index < len(symbols):
        window = symbols[index : index + len(target)]
        matches = (
            all(symbol in allowed for symbol, allowed in zip(window, target, strict=False))
            and matches_prefix(left[::-1], symbols[:index][::-1])
            and matches_prefix(right, symbols[index + len(target) :])
        )
        if matches:
            pieces.append([(replacement, probability), (window, 1 - probability)])
            index += len(target)
        if not (matches and target):
            pieces.append([(symbols[index : index + 1], 1)])
            index += 1
    for chosen in itertools.product(*([o for o in piece if o[1]] for piece in pieces)):
        yield tuple(s for part, _ in chosen for s in part), math.prod(p for _, p in chosen)


@pytest.mark.parametrize("seed", range(4))
def test_random_rules_agree_with_brute_force(seed):
    rng = random.Random(seed)
    for _ in range(60):
        cascade = [make_random_rule(rng) for _ in range(rng.randint(1, 2))]
        text = "\n".join(format_rule(*rule) for rule in cascade)
        rules = parse_rules(text, "r", ABC_ALPHABET)
        for _ in range(6):
            underlying = rng.choices("aabbc#", k=rng.randint(1, 5 - len(cascade)))
            outputs = {("#", *underlying, "#"): 1}
            for rule in cascade:
                inputs, outputs = outputs, Counter()
                for symbols, weight in inputs.items():
                    for surface, probability in apply_by_brute_force(rule, symbols):
                        outputs[surface] += weight * probability
            expected = {" ".join(surface[1:-1]): p for surface, p in outputs.items()}
            assert apply_rules(rules, " ".join(underlying), ABC_ALPHABET) == pytest.approx(
                expected
            ), text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("t 0 / _ s", "needs an arrow"),
        ("t -> / _ s", "write 0 for nothing"),
        ("t -> 0 / s", "expected _ to show where"),
        ("t -> 0 / _ s _", "found '_'"),
        ("t -> q", "'q' is not a phone"),
        ("T -> 0", "write 't'"),
        ("t -> 0 / _ s # drop it", "start a comment after a rule with ;"),
        ("t -> 0 @ 1.5", "'1.5' is not a probability"),
        ("t -> 0 @ 0.5 / _ s", "not a probability"),
        ("t # -> 0", "cannot add or remove #"),
        ("t -> {p k}", "2 choices cannot replace 1"),
        ("t -> 0 / _ {s z", "expected }"),
        ("t -> 0 / _ [nasal stop]", "no phone has all"),
        ("t -> 0 / _ ## s", "nothing lies beyond"),
        ("0 -> 0", "nothing into nothing"),
        ("t = p k", "cannot name a class"),
        ("mine =", "is empty"),
    ],
)
def test_an_invalid_rule_reports_its_file_line_and_cause(write_file, line, message):
    with pytest.raises(InputError, match=f"my.rules:3: .*{message}"):
        load_rules(write_file("my.rules", f"# ours\nt -> d\n{line}"), ENGLISH)


def test_an_unknown_name_or_an_empty_file_is_rejected():
    with pytest.raises(InputError, match="one of connected, cox2004"):
        load_rules("conected", ENGLISH)
    with pytest.raises(InputError, match="no rules in it"):
        parse_rules("# none", "r", ENGLISH)


def test_rules_over_a_limit_are_rejected(monkeypatch):
    with pytest.raises(LimitError, match="r:201: there are over 200"):
        parse_rules("t -> d\n" * 201, "r", ENGLISH)
    with pytest.raises(LimitError, match="positions"):
        parse_rules("t -> d / _" + " C" * 10, "r", ENGLISH)
    monkeypatch.setattr(compiler, "MAX_RULE_ARCS", 1000)
    with pytest.raises(LimitError, match="r:2: the rules up to here"):
        parse_rules("t -> d\nd -> t / _ V any any any any", "r", ENGLISH)


def test_mutated_rules_are_rejected_or_stochastic():
    rng = random.Random(0)
    pieces = [*'abc0#_/@{}[]()*-+=,;"\n', "##", "->", "any", "0.5", "K"]
    compiled_count = 0
    for _ in range(1500):
        tokens = "K = a b \n K # c -> a # / ( b ) _ [ any - a ] * ## @ 0.5".split(" ")
        for _ in range(rng.randint(1, 3)):
            index = rng.randrange(len(tokens))
            tokens[index : index + rng.randint(0, 2)] = rng.choices(pieces, k=rng.randint(0, 1))
        with suppress(ConfuseError):
            outputs = apply_rules(
                parse_rules(" ".join(tokens), "r", ABC_ALPHABET), "b a # c b", ABC_ALPHABET
            )
            assert sum(outputs.values()) == pytest.approx(1)
            assert all(surface.count("#") == 1 for surface in outputs)
            compiled_count += 1
    assert compiled_count > 100
