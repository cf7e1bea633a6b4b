"""A vocabulary's FSTs with their symbol tables, for OpenFst, Kaldi and pynini.

G           words -> words              the phrases, weighted by their priors
L           words -> phones             the lexicon
R           phones -> phones            the co-articulation rules, if any
M           phones -> spoken            phones to the channel's context-dependent input labels
W           spoken -> spoken            the weight of each phone in the bhattacharyya score
U           phones -> heard             removes word boundaries and stress
L_disambig  phones_disambig -> words    L inverted, with Kaldi's disambiguation symbols
C           spoken -> heard             the channel
lattice     words -> spoken             G o L o R o M
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pynini

from fst_confuse import fsts
from fst_confuse.errors import InputError, SourceLocation
from fst_confuse.files import Source, atomic_write
from fst_confuse.fsts import Fst
from fst_confuse.lexicon import Word
from fst_confuse.phones import BOUNDARY, EPSILON, Alphabet, PhoneSequence
from fst_confuse.phrases.phrase_set import PhraseSet
from fst_confuse.scoring.weights import compute_phone_scales

if TYPE_CHECKING:
    from fst_confuse.vocabulary.vocabulary import Vocabulary

ARC_TYPES = {"log64": "identity", "log": "to_log", "standard": "to_std"}
"""For each arc type, the `pynini.arcmap` conversion to it from log64."""


def export_fsts(
    vocabulary: "Vocabulary", output_directory: Source, arc_type: str = "log64"
) -> None:
    """Write each FST as a binary NAME.fst, and each symbol table as a text NAME.syms."""
    if arc_type not in ARC_TYPES:
        raise InputError(f"the arc type must be one of {', '.join(ARC_TYPES)}, not {arc_type!r}")
    try:
        Path(output_directory).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"cannot create this directory ({error.strerror}); choose another"
        raise InputError(message, SourceLocation(str(output_directory))) from error
    for name, fst in build_fsts(vocabulary).items():
        with atomic_write(Path(output_directory, f"{name}.fst")) as path:
            path.write_bytes(pynini.arcmap(fst, map_type=ARC_TYPES[arc_type]).write_to_string())
    for name, symbols in get_symbol_lists(vocabulary).items():
        lines = [f"{symbol}\t{label}\n" for label, symbol in enumerate(symbols)]
        with atomic_write(Path(output_directory, f"{name}.syms")) as path:
            path.write_text("".join(lines), "utf-8")


def get_symbol_lists(vocabulary: "Vocabulary") -> dict[str, list[str]]:
    """Return the symbols of each table, indexed by label.

    Spaces in a word become underscores, and a repeated word symbol gets the suffix `#label`.
    """
    channel, words = vocabulary.components.channel, vocabulary.compiler.words
    word_symbols = {EPSILON: None}  # an ordered set
    for label, word in enumerate(words, 1):
        symbol = "_".join(word.text.split())
        word_symbols[f"{symbol}#{label}" if symbol in word_symbols else symbol] = None
    max_homophone_count = max(_count_pronunciations(words).values())
    disambiguation_symbols = [f"#{number}" for number in range(1, max_homophone_count + 1)]
    return {
        "words": list(word_symbols),
        "phones": list(channel.alphabet.symbols),
        "spoken": [EPSILON, *channel.spoken],
        "heard": [EPSILON, *channel.heard],
        "phones_disambig": [*channel.alphabet.symbols, *disambiguation_symbols],
    }


def build_fsts(vocabulary: "Vocabulary") -> dict[str, Fst]:
    """Return copies of all FSTs by name: log64, sorted by input label, with symbol tables."""
    components, compiler = vocabulary.components, vocabulary.compiler
    channel = components.channel
    if vocabulary.phrase_list:
        word_acceptor = build_word_acceptor(vocabulary.phrase_list)
    else:
        word_acceptor = vocabulary.grammars[0].fst
    scales = enumerate(compute_phone_scales(channel).tolist(), 1)
    phone_weights = fsts.build_fst(((0, 0, label, label, scale) for label, scale in scales), {0: 1})
    disambiguated_lexicon = _build_disambiguated_lexicon(compiler.words, channel.alphabet)
    definitions = {
        "G": (word_acceptor, "words", "words"),
        "L": (compiler.lexicon_fst, "words", "phones"),
        **({"R": (components.rules.fst, "phones", "phones")} if components.rules else {}),
        "M": (components.context_fst, "phones", "spoken"),
        "W": (phone_weights, "spoken", "spoken"),
        "U": (components.base_phone_fst, "phones", "heard"),
        "L_disambig": (disambiguated_lexicon, "phones_disambig", "words"),
        "C": (channel.fst, "spoken", "heard"),
        "lattice": (compiler.build_transducer(word_acceptor), "words", "spoken"),
    }
    tables = {
        name: fsts.build_symbol_table(symbols, name)
        for name, symbols in get_symbol_lists(vocabulary).items()
    }
    return {
        name: fst.copy()
        .arcsort("ilabel")
        .set_input_symbols(tables[input_table])
        .set_output_symbols(tables[output_table])
        for name, (fst, input_table, output_table) in definitions.items()
    }


def build_word_acceptor(phrases: PhraseSet) -> Fst:
    """Build G for a list: a log64 trie of word labels, with normalised priors as final weights."""
    trie = phrases.build_word_trie()
    priors = (phrases.priors / phrases.priors.sum()).tolist()
    final_weights: dict[int, float] = {}
    for state, prior in zip(trie.final_states, priors, strict=True):
        final_weights[state] = final_weights.get(state, 0) + prior
    arcs = (
        (source, target, label, label, 1.0)
        for source, targets in enumerate(trie.arcs)
        for label, target in targets.items()
    )
    return fsts.build_fst(arcs, final_weights)


def _build_disambiguated_lexicon(words: Sequence[Word], alphabet: Alphabet) -> Fst:
    """Build a log64 L from phones to words that can be determinised.

    The n-th occurrence of a shared pronunciation ends in the disambiguation symbol `#n`.
    """
    total_counts, seen_counts = _count_pronunciations(words), Counter[PhoneSequence]()
    boundary, last_phone_label = alphabet.labels[BOUNDARY], len(alphabet.symbols) - 1
    loop_state, state_count = 1, 2  # each pronunciation is a cycle through `loop_state`
    arcs = [(0, loop_state, boundary, 0, 1.0)]
    for word_label, word in enumerate(words, 1):
        for phones, weight in zip(map(_remove_boundaries, word.forms), word.weights, strict=True):
            labels = [alphabet.labels[phone] for phone in phones]
            if total_counts[phones] > 1:
                seen_counts[phones] += 1
                labels.append(last_phone_label + seen_counts[phones])
            arcs.append((loop_state, state_count, labels[0], word_label, weight))
            for state, label in enumerate(labels[1:], state_count):
                arcs.append((state, state + 1, label, 0, 1.0))
            state_count += len(labels)
            arcs.append((state_count - 1, loop_state, boundary, 0, 1.0))
    return fsts.build_fst(arcs, {loop_state: 1.0})


def _count_pronunciations(words: Sequence[Word]) -> Counter[PhoneSequence]:
    return Counter(_remove_boundaries(phones) for word in words for phones in word.forms)


def _remove_boundaries(phones: PhoneSequence) -> PhoneSequence:
    """Remove the boundaries inside a token such as 21, which would also parse as two words."""
    return tuple(phone for phone in phones if phone != BOUNDARY)
