"""Generate seeded benchmark inputs of any size."""

import datetime
import random
from collections.abc import Iterable
from itertools import cycle, product
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

import fst_confuse as fc
from fst_confuse.lexicon import list_headwords
from fst_confuse.lexicon.frequency import load_familiar_words

DIGITS = "zero one two three four five six seven eight nine".split()
VOWEL_FORMANTS_HZ = {"ah": (730, 1090), "e": (270, 2290), "ooh": (300, 870), "awe": (570, 840)}
THIRD_FORMANT_HZ = 2600
SAMPLE_RATE = 16_000
OPERATORS = "AAL BAW DAL DLH EZY JBU KLM RYR SWA UAL".split()
AIRPORTS = ("EGLL", "EGKK", "EGSS")


def write_lines(filename: str, lines: Iterable[str]) -> str:
    """Write a file in the current directory, and return `filename`."""
    Path(filename).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return filename


class InputGenerator:
    """Random inputs. Each `write_*` method writes to the current directory and returns a name."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.dictionary_words = [word for word in list_headwords("en-us") if word.isalpha()]
        self.familiar_words = load_familiar_words()

    def sample_words(self, count: int) -> list[str]:
        return self.rng.sample(self.dictionary_words, count)

    def sample_phrase(self, word_count: int) -> str:
        return " ".join(self.rng.sample(self.familiar_words, word_count))

    def sample_phrases(self, count: int, word_count: int) -> list[str]:
        if word_count == 1:
            return self.sample_words(count)
        return [self.sample_phrase(word_count) for _ in range(count)]

    def generate_slot_phrases(self, *slot_sizes: int) -> list[str]:
        """List the Cartesian product of slots that are filled with random familiar words."""
        slots = [self.rng.sample(self.familiar_words, size) for size in slot_sizes]
        return [" ".join(words) for words in product(*slots)]

    def sample_callsigns(self, count: int) -> list[str]:
        callsigns = [f"{operator}{number}" for operator in OPERATORS for number in range(1, 6000)]
        return self.rng.sample(callsigns, count)

    def write_words(self, count: int) -> str:
        return write_lines(f"words{count}.txt", self.sample_words(count))

    def write_commands(self, count: int) -> str:
        return write_lines(f"commands{count}.txt", self.sample_phrases(count, word_count=2))

    def write_names(self, count: int) -> str:
        given_names, surnames = self.sample_words(3_000), self.sample_words(60_000)
        lines = (
            f"{self.rng.choice(given_names)} {self.rng.choice(surnames)}" for _ in range(count)
        )
        return write_lines(f"names{count}.txt", lines)

    def write_pseudowords(self, count: int) -> str:
        """Write out-of-vocabulary words, each one word's prefix joined to another's suffix."""
        pairs = zip(self.sample_words(count), self.sample_words(count), strict=True)
        lines = (first[:4] + second[-4:] for first, second in pairs)
        return write_lines(f"invented{count}.txt", lines)

    def write_digit_grammar(self, length: int) -> str:
        header = "#JSGF V1.0; grammar d; import <digits.digit>;"
        return write_lines(f"d{length}.gram", [header, f"public <number> = {'<digit> ' * length};"])

    def write_word_grammar(self, noun_count: int) -> str:
        verbs, nouns = (" | ".join(self.sample_words(size)) for size in (10, noun_count))
        rule = f"public <command> = [please] ({verbs}) [the] ({nouns});"
        return write_lines(f"g{noun_count}.gram", ["#JSGF V1.0; grammar g;", rule])

    def write_observations(self, count: int) -> str:
        """Write spoken and heard words. Every fifth is heard as one of its 5 nearest neighbours."""
        words = self.familiar_words[:: len(self.familiar_words) // 1000]
        neighbours = {
            result.query: result for result in fc.Model().compile(words).nearest_each(top=5)
        }
        lines = ["spoken,heard"]
        for index, spoken in enumerate(self.rng.choices(words, k=count)):
            heard = self.rng.choice(neighbours[spoken]).phrase if index % 5 == 0 else spoken
            lines.append(f"{spoken},{heard}")
        return write_lines(f"log{count}.csv", lines)

    def write_schedule(self, day_count: int) -> str:
        """Write 1,000 daily departures from three airports. 100 are replaced every 14 days."""
        unused_callsigns = self.sample_callsigns(1000 + 10 * day_count)

        def create_flight() -> tuple[str, str, int]:
            return unused_callsigns.pop(), self.rng.choice(AIRPORTS), self.rng.randint(360, 1380)

        flights = [create_flight() for _ in range(1000)]
        lines = ["callsign,date,origin,std"]
        for day in range(day_count):
            if day % 14 == 13:
                for index in self.rng.sample(range(1000), 100):
                    flights[index] = create_flight()
            date = datetime.date(2026, 3, 29) + datetime.timedelta(day)
            lines += [
                f"{callsign},{date},{origin},{minutes // 60:02}:{minutes % 60:02}"
                for callsign, origin, minutes in flights
            ]
        return write_lines(f"schedule{day_count}.csv", lines)

    def write_recordings(self, count: int) -> str:
        """Write formant-synthesised vowels of 0.7 s, four for each speaker, and their manifest."""
        rng = np.random.default_rng(self.rng.randrange(1000))
        lines = ["path,text,speaker"]
        for index, (word, formants) in zip(range(count), cycle(VOWEL_FORMANTS_HZ.items())):
            pitch_period = rng.integers(100, 160)
            waveform = (np.arange(5000) % pitch_period == 0).astype(float)
            for frequency in np.array([*formants, THIRD_FORMANT_HZ]) * rng.uniform(0.9, 1.1):
                pole = 0.98 * np.exp(2j * np.pi * frequency / SAMPLE_RATE)
                waveform = signal.lfilter([1], np.poly([pole, pole.conjugate()]), waveform)
            waveform = np.pad(0.5 * waveform / abs(waveform).max() * np.hanning(5000), 3000)
            soundfile.write(f"{index}.wav", rng.normal(waveform, 0.001), SAMPLE_RATE)
            lines.append(f"{index}.wav,{word},{index // 4 % 10}")
        return write_lines(f"clips{count}.csv", lines)
