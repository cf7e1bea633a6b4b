"""Seeded lists and grammars of real words, small enough for the reference to sample every pair.

Near pairs are found by edit distance between pronunciations, and not by the package's scores. Those
planted in one vocabulary have similar Bayes errors, so that many lie near one threshold.
"""

import random
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np
from reference.bayes_error import ErrorEstimator
from reference.exported_model import export_model

import fst_confuse as fc

RULES = (None, "connected", None, "cox2004", "connected")  # an odd count, to cover both kinds
CHANNELS = (
    ("human", 0),
    ("human", 0),
    ("human", -6),
    ("human", 6),
    ("human", 12),
    ("recogniser", None),
    ("asr-wideband", None),
    ("non-native", 3),
    ("radio", None),
)
MAX_GRAMMAR_PHRASES, MAX_GRAMMAR_PHRASES_WITH_RULES = 110, 70  # rules slow the lattice search
CANDIDATE_PAIR_COUNT, PLANTED_PAIR_COUNT = 60, 16
SHORT_WORDS = "in on to of up at my is it and as or for".split()
NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten thirteen thirty fifteen fifty sixteen "
    "sixty"
).split()


@dataclass(frozen=True)
class Case:
    """A vocabulary, and the options to check it with.

    Attributes:
        kind: "list" or "grammar".
        templates: Each is a sequence of slots. A slot lists its alternatives, with "" if it is
            optional. A list has one template of one slot.
    """

    seed: int
    kind: str
    templates: list[list[list[str]]]
    rules: str | None
    channel: str
    snr: float | None
    strict: bool

    @property
    def texts(self) -> list[str]:
        return _expand_templates(self.templates)

    @property
    def jsgf(self) -> str:
        def format_slot(slot):
            alternatives = " | ".join(filter(None, slot))
            return f"[{alternatives}]" if "" in slot else f"({alternatives})"

        rule = " | ".join(" ".join(map(format_slot, template)) for template in self.templates)
        return f"#JSGF V1.0; grammar seeded; public <all> = {rule};"


def generate_case(seed: int, scratch_directory: Path) -> Case:
    """Generate a list for an even seed and a grammar for an odd one, each under all `RULES`."""
    rng = random.Random(seed)
    sampler = WordSampler(rng)
    rules, (channel, snr) = RULES[seed % len(RULES)], rng.choice(CHANNELS)
    candidates = [sampler.sample_confusable_pair() for _ in range(CANDIDATE_PAIR_COUNT)]
    candidates = _sort_by_error(candidates, load_model(rules, channel, snr), scratch_directory)
    start = rng.randint(0, CANDIDATE_PAIR_COUNT - PLANTED_PAIR_COUNT)
    planted_pairs = cycle(candidates[start : start + PLANTED_PAIR_COUNT])
    if seed % 2:
        max_phrases = MAX_GRAMMAR_PHRASES_WITH_RULES if rules else MAX_GRAMMAR_PHRASES
        kind, templates = "grammar", _generate_grammar(sampler, planted_pairs, rng, max_phrases)
    else:
        kind, templates = "list", [[_generate_list(sampler, planted_pairs, rng)]]
    return Case(seed, kind, templates, rules, channel, snr, strict=rng.random() < 0.3)


def _sort_by_error(pairs, model, scratch_directory):
    """Sort pairs of texts by a rough estimate of their Bayes error."""
    texts = sorted({text for pair in pairs for text in pair})
    exported = export_model(model.compile(texts), scratch_directory)
    indices = {" ".join(phrase.words): index for index, phrase in enumerate(exported.phrases)}
    cells = tuple(np.array([[indices[text] for text in pair] for pair in pairs]).T)
    pair_mask = np.zeros((len(indices), len(indices)), bool)
    pair_mask[cells] = True
    estimator = ErrorEstimator(exported, seed=0)
    estimator.add_samples(pair_mask, 256)
    return [pairs[index] for index in np.argsort(estimator.errors[cells], kind="stable")]


@cache
def load_model(rules, channel, snr):
    return fc.Model(rules=rules, channel=channel, snr=snr)


class Dictionary:
    """The `everyday` words, indexed by their first pronunciation without stress."""

    def __init__(self):
        model = fc.Model()
        # Leave out fillers, letters, and abbreviations that the tokenizer would expand.
        texts = [
            text
            for text in model.compile("everyday").phrases.texts
            if re.fullmatch("(?=.*[aeiouy])[a-z]{2,}", text)
            and text not in ("an", "the", "please")
            and model.lexicon.split(text) == (text,)
        ]
        self.pronunciations, self.words, self.multi_pronunciation_words = {}, {}, []
        # Words that share a key are at most one substitution, deletion or transposition apart.
        self.words_by_deletion = defaultdict(list)
        for text, word in zip(texts, model.lexicon.words(texts), strict=True):
            phones = tuple(phone.rstrip("012") for phone in word.forms[0])
            self.pronunciations[text] = phones
            self.words.setdefault(phones, text)
            if len(word.forms) > 1:
                self.multi_pronunciation_words.append(text)
            for key in list_deletions(phones):
                self.words_by_deletion[key].append(text)


def list_deletions(phones):
    return [phones[:index] + phones[index + 1 :] for index in range(len(phones) + 1)]


load_dictionary = cache(Dictionary)


class WordSampler:
    """Samples words and confusable word sequences from the dictionary."""

    def __init__(self, rng):
        self._rng, self._dictionary = rng, load_dictionary()
        self._texts = list(self._dictionary.pronunciations)
        self._min_phone_count = rng.choice([2, 3, 4, 5])

    def sample_word(self):
        dictionary = self._dictionary
        texts = dictionary.multi_pronunciation_words if self._rng.random() < 0.2 else self._texts
        while True:
            text = self._rng.choice(texts)
            if self._min_phone_count <= len(dictionary.pronunciations[text]) <= 7:
                return text

    def sample_words(self, min_count, max_count):
        return [self.sample_word() for _ in range(self._rng.randint(min_count, max_count))]

    def sample_near_pair(self):
        """Sample two words that are one to four edits apart. A few are homophones."""
        while True:
            first = self.sample_word()
            second = self._sample_neighbour(first)
            if self._rng.random() < 0.4:
                second = self._sample_neighbour(second)
            if first != second:
                return [first, second]

    def sample_split_pair(self):
        """Sample a word, and two words that have its phones with at most one edit each."""
        words = self._dictionary.words
        while True:
            whole = self._rng.choice(self._texts)
            phones = self._dictionary.pronunciations[whole]
            index = self._rng.randint(2, 4)
            prefix, suffix = phones[:index], phones[index + self._rng.randint(0, 1) :]
            if prefix in words and suffix in words:
                return [whole, f"{words[prefix]} {self._sample_neighbour(words[suffix])}"]

    def sample_shifted_pair(self):
        """Sample two word pairs in which a phone crosses the boundary, and usually changes."""
        words, truncated = self._dictionary.words, []
        for remainder in slice(None, -1), slice(1, None):
            while True:
                text = self._rng.choice(self._texts)
                if (phones := self._dictionary.pronunciations[text][remainder]) in words:
                    truncated.append((text, words[phones]))
                    break
        (long_first, short_first), (long_second, short_second) = truncated
        return [f"{long_first} {short_second}", f"{short_first} {long_second}"]

    def sample_confusable_pair(self):
        samplers = self.sample_near_pair, self.sample_split_pair, self.sample_shifted_pair
        return self._rng.choices(samplers, [3, 1, 1])[0]()

    def sample_numbers(self):
        """Sample numbers in words, or in digits that have several verbalizations."""
        rng = self._rng
        if rng.random() < 0.6:
            return rng.sample(NUMBER_WORDS, rng.randint(2, 4))
        hundreds, digit = rng.randint(1, 9), rng.randint(3, 9)
        return rng.sample(
            [f"{hundreds}1{digit}", f"{hundreds}{digit}0", f"{hundreds}0{digit}", f"19{digit}5"], 2
        )

    def _sample_neighbour(self, text):
        dictionary = self._dictionary
        keys = list_deletions(dictionary.pronunciations[text])
        neighbours = {word for key in keys for word in dictionary.words_by_deletion[key]} - {text}
        return self._rng.choice(sorted(neighbours) or [text])


def _generate_list(sampler, planted_pairs, rng):
    texts = [" ".join(sampler.sample_words(1, 2)) for _ in range(rng.randint(5, 20))]
    groups = list(islice(planted_pairs, rng.randint(8, PLANTED_PAIR_COUNT)))
    word, short_word = sampler.sample_word(), rng.choice(SHORT_WORDS)
    other_groups = [
        sampler.sample_confusable_pair(),
        sampler.sample_numbers(),
        sampler.sample_numbers(),
        [word, f"{word} {rng.choice([short_word, 'please'])}"],
        [word, f"{rng.choice([short_word, 'the'])} {word}"],
        [word, f"{word} {word}"],
    ]
    for alternatives in groups + rng.sample(other_groups, rng.randint(0, 3)):
        for _ in range(rng.choice([1, 1, 2, 3])):
            prefix, suffix = sampler.sample_words(0, 1), sampler.sample_words(0, 1)
            if alternatives[0].isdigit():  # a list reads digits differently next to a unit or "fig"
                prefix, suffix = rng.choice([[], ["select"]]), rng.choice([[], ["now"], ["again"]])
            texts += [" ".join([*prefix, text, *suffix]) for text in alternatives]
    return list(dict.fromkeys(texts))


def _generate_grammar(sampler, planted_pairs, rng, max_phrases):
    templates = []
    for _ in range(12):
        candidate = [*templates, _generate_template(sampler, planted_pairs, rng)]
        if len(_expand_templates(candidate)) <= max_phrases:
            templates = candidate
        if len(templates) == 5:
            break
    return templates


def _generate_template(sampler, planted_pairs, rng):
    def take_pairs(count=1):
        return [text for pair in islice(planted_pairs, count) for text in pair]

    words = sampler.sample_words
    short_word, shared_word = rng.choice(SHORT_WORDS), sampler.sample_word()
    match rng.choices(range(9), [3, 4, 2, 1, 1, 1, 1, 1, 1])[0]:
        case 0:  # one difference in many word contexts
            return [[*words(1, 4), short_word], take_pairs(), ["", *words(1, 3)]]
        case 1:  # a large slot
            return [words(1, 2), [*words(4, 16), *take_pairs(6)]]
        case 2:  # differences in two slots
            return [[*take_pairs(), *words(0, 2)], ["", shared_word], [*take_pairs(), *words(0, 2)]]
        case 3:  # an optional word
            return [words(1, 4), ["", rng.choice([short_word, shared_word])], words(1, 4)]
        case 4:  # fillers
            return [["", "please"], words(1, 1), ["", "the"], [*take_pairs(), *words(0, 2)]]
        case 5:
            return [words(1, 2), sampler.sample_numbers(), ["", *words(1, 2)]]
        case 6:  # repeats, as in a digit string
            slot = rng.choice([rng.sample(NUMBER_WORDS, 3), sampler.sample_near_pair()])
            return [slot, slot, rng.choice([slot, ["", *slot]])]
        case 7:  # a word boundary that moves between two slots
            first, second = zip(*map(str.split, sampler.sample_shifted_pair()), strict=True)
            return [[*first, *words(0, 3)], [*second, *words(0, 3)]]
        case _:  # a word that moves
            noun = sampler.sample_word()
            return [words(1, 3), [f"{short_word} {noun}", f"{noun} {short_word}", *take_pairs()]]


def _expand_templates(templates):
    choices = (choice for template in templates for choice in product(*template))
    return list(dict.fromkeys(" ".join(filter(None, choice)) for choice in choices))
