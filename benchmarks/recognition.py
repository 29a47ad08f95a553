"""The three classifiers, with their defaults, on the real labelled series."""

from benchmarks.common import print_table, real_data
from mime_collect.recognition import DtwClassifier, LstmClassifier, RocketClassifier
from tests.support.series import handover, uea


def main():
    sets = {
        f"Baxter handover {s}": handover(real_data(), s)
        for s in ("20180329", "20180712", "20180724")
    }
    sets.update(
        {
            name: uea(real_data(), name)
            for name in ("BasicMotions", "RacketSports", "JapaneseVowels")
        }
    )
    rows = []
    for name, (train, (series, labels)) in sets.items():
        guesses = (
            kind().fit(*train).predict(series)
            for kind in (DtwClassifier, LstmClassifier, RocketClassifier)
        )
        rows.append([name, *(f"{(guess == labels).sum()}/{len(labels)}" for guess in guesses)])
    print_table(("correct", "dtw", "lstm", "rocket"), rows)


if __name__ == "__main__":
    main()
