"""The heads' peers: a TF-IDF classifier and SymSpell. Reads a task as JSON, and prints its answers as JSON."""

import json
import re
import sys


def intent(examples):
    """Each example's label by cross-validation, for each of several settings."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import PredefinedSplit, cross_val_predict
    from sklearn.pipeline import make_pipeline, make_union

    texts, labels, folds = ([example[key] for example in examples] for key in ("text", "intent", "fold"))
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    return [
        cross_val_predict(
            make_pipeline(features, LogisticRegression(C=c, class_weight="balanced", max_iter=1000)),
            texts,
            labels,
            cv=PredefinedSplit(folds),
        ).tolist()
        for features in (words, letters, make_union(words, letters))
        for c in (0.1, 0.3, 1, 3, 10, 100)
    ]


def spelling(corpus, queries):
    """Each query's correction, for each of several settings."""
    from collections import Counter

    from symspellpy import SymSpell, Verbosity

    sentences = [re.findall(r"[a-z]+", text.lower()) for text in corpus]
    checker = SymSpell(max_dictionary_edit_distance=2)
    for word, count in Counter(word for words in sentences for word in words).items():
        checker.create_dictionary_entry(word, count)
    for pair, count in Counter(" ".join(pair) for words in sentences for pair in zip(words, words[1:])).items():
        checker.bigrams[pair] = count
    checker.bigram_count_min = 1
    checker.N = sum(checker.words.values())

    def by_word(run, distance):
        return " ".join(checker.lookup(word, Verbosity.TOP, distance, include_unknown=True)[0].term for word in run.split())

    def compound(run, distance):
        return checker.lookup_compound(run, distance)[0].term

    # It is given only runs of words, since by itself it would drop signs and respell sizes and model numbers.
    return [
        [
            re.sub(rf"\b[a-z]{{{shortest},}}(?: [a-z]{{{shortest},}})*\b", lambda run: mend(run[0], distance), query.lower())
            for query in queries
        ]
        for mend in (by_word, compound)
        for distance in (1, 2)
        for shortest in (1, 3, 4)
    ]


task = json.load(open(sys.argv[1]))
print(json.dumps({"intent": intent, "spelling": spelling}[task.pop("task")](**task)))
