"""Measure the accuracy and speed of the template recogniser, the verifier and the ASR channels.

SPEECH_DIRECTORY contains speech-commands/, fsdd/ and pocketsphinx-results/. The remaining
arguments select experiments; the default is all of them. Test speakers are disjoint from training
speakers.
"""

import random
import tempfile
import time
import zlib
from collections import Counter, defaultdict
from itertools import permutations
from pathlib import Path

import click
import numpy as np
import soundfile
from rapidfuzz.distance import Levenshtein
from scipy import stats
from threadpoolctl import threadpool_limits

from fst_confuse import Model, audio
from fst_confuse.audio import Condition, Recording, features, sphinx
from fst_confuse.audio.batch import UtteranceBatch
from fst_confuse.audio.forced_alignment import ForcedAlignments
from fst_confuse.audio.waveform import read_samples
from fst_confuse.grammar import load_grammar
from fst_confuse.lexicon import Lexicon
from fst_confuse.readers.observations import read_observations
from fst_confuse.report.audio import FALSE_CLAIM_LABELS
from fst_confuse.report.audio_plots import plot_det_curves
from fst_confuse.report.output import OutputTable, render_text

EXPERIMENTS = ("representations", "templates", "speed", "syntax", "confidence", "predictions")
TEN_WORDS = ("yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go")
CONDITIONS = {"clean": Condition(), "15 dB": Condition(snr=15), "tilt": Condition(tilt=6)}
TEMPLATE_COUNTS = (1, 3, 6, 12, 20, 30, 50, 75)
EXCHANGE_COUNT = 86  # valid three-digit prefixes, as in Wilpon's telephone numbers
STRINGS_PER_SPEAKER = 100
TRAINING_CLIPS_PER_DIGIT = 15  # from each speaker
BOOTSTRAP_SAMPLE_COUNT = 1000


def print_table(title, columns, rows):
    print(f"\n{title}\n{render_text(OutputTable(columns, list(rows)))}", flush=True)


def format_percent(fraction):
    return f"{fraction:.1%}"


def split_by_speaker(recordings, tuning):
    """Return (training, test) recordings, with a third of the speakers in the test set.

    With `tuning`, those speakers are removed, and a third of the rest are the test set.
    """

    def is_held_out(recording, split_index):
        return zlib.crc32(recording.speaker.encode()) // 3**split_index % 3 == 0

    split_index = 0
    if tuning:
        recordings = [recording for recording in recordings if not is_held_out(recording, 0)]
        split_index = 1
    return (
        [recording for recording in recordings if not is_held_out(recording, split_index)],
        [recording for recording in recordings if is_held_out(recording, split_index)],
    )


def select_ten_words(recordings):
    return [recording for recording in recordings if recording.text in TEN_WORDS]


def create_word_decoder(words):
    """Return an isolated-word pocketsphinx decoder. Its lattice rescoring would add errors."""
    decoder = sphinx.create_decoder(bestpath=False)
    decoder.add_jsgf_string("words", f"#JSGF V1.0; grammar g; public <w> = {' | '.join(words)};")
    decoder.activate_search("words")
    return decoder


def decode_recordings(decoder, recordings, condition=None):
    """Return (reference, hypothesis) for each recording."""
    return [
        (recording.text, " ".join(sphinx.decode_utterance(decoder, samples)))
        for recording, samples in UtteranceBatch(recordings, sphinx.SAMPLE_RATE, condition)
    ]


def evaluate_feature_kinds(train_set, test_set):
    error_rates = {}
    for kind in features.FEATURE_KINDS:
        for tune in [False] if kind == "lpc" else [True, False]:
            recogniser = audio.train(train_set, kind=kind, tune=tune)
            error_rates[kind if tune else f"{kind}, untuned"] = [
                1 - audio.evaluate(recogniser, test_set, condition=condition).accuracy
                for condition in CONDITIONS.values()
            ]
    decoder = create_word_decoder(TEN_WORDS)
    error_rates["pocketsphinx"] = []
    for condition in CONDITIONS.values():
        pairs = decode_recordings(decoder, test_set, condition)
        error_rates["pocketsphinx"].append(np.mean([spoken != heard for spoken, heard in pairs]))
    print_table(
        f"Errors on ten words: {len(train_set)} training and {len(test_set)} test clips",
        ["", *CONDITIONS],
        ([name, *map(format_percent, rates)] for name, rates in error_rates.items()),
    )


def evaluate_template_counts(train_set, test_set):
    rows = []
    for kind in ("imelda2", "lpc"):
        recognisers = (audio.train(train_set, kind=kind, templates=n) for n in TEMPLATE_COUNTS)
        accuracies = (audio.evaluate(recogniser, test_set).accuracy for recogniser in recognisers)
        rows.append([kind, *map(format_percent, accuracies)])
    print_table("Accuracy by templates per word", ["", *map(str, TEMPLATE_COUNTS)], rows)


def evaluate_training_sizes(train_set, test_set):
    rows = []
    for count in (1, 3, 10, 30):
        accuracies = []
        for seed in range(3):
            shuffled = random.Random(seed).sample(train_set, len(train_set))
            subset = []
            for word in TEN_WORDS:
                subset += [recording for recording in shuffled if recording.text == word][:count]
            accuracies.append(audio.evaluate(audio.train(subset), test_set).accuracy)
        rows.append([count, format_percent(np.mean(accuracies))])
    title = "Accuracy by recordings per word, mean of three random subsets"
    print_table(title, ["recordings", "accuracy"], rows)


def measure_speed(train_set, test_set):
    recogniser, decoder = audio.train(train_set), create_word_decoder(TEN_WORDS)
    benchmarks = {
        "templates": lambda: audio.evaluate(recogniser, test_set),
        "pocketsphinx": lambda: decode_recordings(decoder, test_set),
    }
    cpu_seconds = dict.fromkeys(benchmarks, np.inf)
    for _ in range(3):
        for name, run_benchmark in benchmarks.items():
            start_time = time.process_time()
            run_benchmark()
            cpu_seconds[name] = min(cpu_seconds[name], time.process_time() - start_time)
    duration = sum(soundfile.info(recording.path).duration for recording in test_set)
    print_table(
        f"Speed on {duration:.0f} s of clips, reading included: best of three, on one thread",
        ["", "CPU seconds", "times real time", "times pocketsphinx"],
        (
            [name, seconds, duration / seconds, cpu_seconds["pocketsphinx"] / seconds]
            for name, seconds in cpu_seconds.items()
        ),
    )


def evaluate_syntaxes(recordings, directory):
    """Decode seven-digit strings of concatenated clips, leaving one speaker out at a time."""
    rng, digits = random.Random(0), sorted({recording.text for recording in recordings})
    exchanges = [
        [digits[int(digit)] for digit in f"{number:03}"]
        for number in rng.sample(range(1000), EXCHANGE_COUNT)
    ]
    (directory / "numbers.gram").write_text(
        f"#JSGF V1.0; grammar numbers; <d> = {' | '.join(digits)};\n"
        f"public <number> = ({' | '.join(map(' '.join, exchanges))}) <d> <d> <d> <d>;"
    )
    grammar = load_grammar(directory / "numbers.gram")
    clip_paths = defaultdict(list)
    for recording in recordings:
        clip_paths[recording.speaker, recording.text].append(recording.path)
    trials = defaultdict(tuple)
    for test_speaker in sorted({recording.speaker for recording in recordings}):
        train_set = [
            Recording(path, (digit,))
            for (speaker, digit), paths in clip_paths.items()
            if speaker != test_speaker
            for path in paths[:TRAINING_CLIPS_PER_DIGIT]
        ]
        recogniser = audio.train(train_set)
        test_set = []
        for index in range(STRINGS_PER_SPEAKER):
            words = (*rng.choice(exchanges), *rng.choices(digits, k=4))
            paths = [rng.choice(clip_paths[test_speaker, word]) for word in words]
            samples = np.concatenate([read_samples(path, features.SAMPLE_RATE) for path in paths])
            soundfile.write(directory / f"{index}.wav", samples, features.SAMPLE_RATE, "FLOAT")
            test_set.append(Recording(directory / f"{index}.wav", words))
        syntaxes = {
            "any length": recogniser.build_loop_syntax(),
            "seven digits": recogniser.build_loop_syntax(7),
            f"{EXCHANGE_COUNT} exchanges": recogniser.build_grammar_syntax(grammar),
        }
        for name, syntax in syntaxes.items():
            trials[name] += audio.evaluate(recogniser, test_set, syntax=syntax).trials
    results = {name: audio.Results(trials[name]) for name in trials}
    print_table(
        f"{len(trials['any length'])} digit strings concatenated from fsdd",
        ["syntax", "string accuracy", "weighted word error"],
        (
            [name, format_percent(result.accuracy), format_percent(result.weighted_word_error)]
            for name, result in results.items()
        ),
    )


def get_equal_error_rates(verification):
    return [tradeoff.equal_error_rate for tradeoff in verification.tradeoffs.values()]


def evaluate_verifier(train_set, test_set, det_path):
    train_cases, test_alignments = audio.force(train_set).cases, audio.force(test_set)
    verifier = audio.Verifier.train(train_cases)
    results = {
        name: audio.verify(test_alignments, verifier, classifier=name)
        for name in ("neural", "mixture")
    }
    rates = {name: get_equal_error_rates(result) for name, result in results.items()}

    # Two-fold cross-validation over words, with folds of similar word frequency.
    words = [word for word, _ in Counter(recording.text for recording in train_set).most_common()]
    fold_rates = []
    for held_out in (words[::2], words[1::2]):
        verifier = audio.Verifier.train(
            [case for case in train_cases if case.recording.text not in held_out]
        )
        cases = tuple(case for case in test_alignments.cases if case.recording.text in held_out)
        fold_rates.append(get_equal_error_rates(audio.verify(ForcedAlignments(cases), verifier)))
    rates["neural, unseen words"] = np.mean(fold_rates, axis=0)
    test_count = len(test_alignments.cases)
    print_table(
        f"Equal error rates: {len(train_cases)} training and {test_count} test clips",
        ["", *FALSE_CLAIM_LABELS.values()],
        ([name, *map(format_percent, row)] for name, row in rates.items()),
    )
    if det_path:
        plot_det_curves(results["neural"]).savefig(det_path, dpi=110)


def compute_correlation_row(counts, measured_channel):
    """Return a table row of Spearman correlations between predictors and (spoken, heard) counts.

    The standard error is that of `measured_channel`, from a bootstrap over spoken words.
    """
    words = sorted({spoken for spoken, _ in counts})
    spoken_counts = Counter()
    for (spoken, _), count in counts.items():
        spoken_counts[spoken] += count
    pairs = list(permutations(words, 2))
    observed = np.array([counts[a, b] / spoken_counts[a] for a, b in pairs])
    predictions = []
    for channel in (measured_channel, "human"):
        matrix = Model(channel=channel).compile(words).matrix()
        indices = {word: index for index, word in enumerate(matrix.rows)}
        predictions.append(np.array([matrix.scores[indices[a], indices[b]] for a, b in pairs]))
    lexicon = Lexicon()
    pronunciations = {
        word: [[phone.rstrip("012") for phone in phones] for phones in lexicon.word(word).forms]
        for word in words
    }
    for metric in (Levenshtein.distance, Levenshtein.normalized_distance):
        distances = [
            min(metric(x, y) for x in pronunciations[a] for y in pronunciations[b])
            for a, b in pairs
        ]
        predictions.append(-np.array(distances))
    correlations = [stats.spearmanr(predicted, observed).statistic for predicted in predictions]
    pair_indices = np.arange(len(pairs)).reshape(len(words), -1)  # a row for each spoken word
    rng = np.random.default_rng(0)
    resamples = pair_indices[rng.integers(len(words), size=(BOOTSTRAP_SAMPLE_COUNT, len(words)))]
    standard_error = np.std(
        [stats.spearmanr(predictions[0][i], observed[i], axis=None).statistic for i in resamples]
    )
    error_count = int(sum(counts[pair] for pair in pairs))
    return [measured_channel, error_count, *(f"{x:.2f}" for x in (*correlations, standard_error))]


def read_stored_confusions(path):
    """Return (spoken, heard) counts without insertions, merging the homophones "oh" and "o"."""
    counts = Counter()
    for spoken, heard, count, _ in read_observations(path):
        if spoken != "<eps>":
            counts[tuple("o" if word == "oh" else word for word in (spoken, heard))] += count
    return counts


def evaluate_predictions(train_set, test_set, results_directory):
    """Compare predicted and observed confusions. The channels were measured on another corpus."""
    recordings = train_set + test_set
    decoder = create_word_decoder(sorted({recording.text for recording in recordings}))
    trials = audio.evaluate(audio.train(train_set), test_set, condition=CONDITIONS["15 dB"]).trials
    wideband_counts = Counter(decode_recordings(decoder, recordings))
    telephone_counts = Counter(decode_recordings(decoder, recordings, Condition(band=(300, 3400))))
    template_counts = Counter((trial.spoken, trial.heard) for trial in trials)
    datasets = {
        "pocketsphinx, 35 words": (wideband_counts, "asr-wideband"),
        "the same at 300-3400 Hz": (telephone_counts, "asr-telephone"),
        "templates, 35 words, 15 dB": (template_counts, "asr-telephone"),
    }
    if results_directory:
        for name in ("speech-commands-35", "fsdd", "an4"):
            counts = read_stored_confusions(results_directory / f"word-confusions-{name}.tsv")
            datasets[f"pocketsphinx, {name}, 300-2500 Hz"] = counts, "asr-radio"
    print_table(
        "Rank correlation of predicted and observed word confusions",
        ["observed", "channel", "errors", "measured", "human", "edits", "edits per phone", "s.e."],
        ([name, *compute_correlation_row(*dataset)] for name, dataset in datasets.items()),
    )


@click.command(help=__doc__)
@click.argument("speech_directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("experiments", nargs=-1, type=click.Choice(EXPERIMENTS))
@click.option("--tuning", is_flag=True, help="Exclude the test speakers, for choosing settings.")
@click.option("--det", "det_path", metavar="FILE", help="Save the DET plot.")
def main(speech_directory, experiments, tuning, det_path):
    recordings = audio.read_manifest(speech_directory / "speech-commands/manifest.tsv")
    splits = split_by_speaker(recordings, tuning)
    train_count, test_count = (len({row.speaker for row in split}) for split in splits)
    print(f"speech-commands: {train_count} training speakers and {test_count} test speakers")
    ten_word_splits = [select_ten_words(split) for split in splits]
    experiments = experiments or EXPERIMENTS
    with threadpool_limits(1), tempfile.TemporaryDirectory() as directory:
        if "representations" in experiments:
            evaluate_feature_kinds(*ten_word_splits)
        if "templates" in experiments:
            evaluate_template_counts(*ten_word_splits)
            evaluate_training_sizes(*ten_word_splits)
        if "speed" in experiments:
            measure_speed(*ten_word_splits)
        if "syntax" in experiments and not tuning:
            digits = audio.read_manifest(speech_directory / "fsdd/manifest.tsv")
            evaluate_syntaxes(digits, Path(directory))
        if "confidence" in experiments:
            evaluate_verifier(*splits, det_path)
        if "predictions" in experiments:
            results_directory = None if tuning else speech_directory / "pocketsphinx-results"
            evaluate_predictions(*splits, results_directory)


if __name__ == "__main__":
    main()
