"""Writes test/fixtures/reference.json: what the reference libraries make of a few texts.

    pip install sentence-transformers && python test/reference/generate.py
"""

import json
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Tokenizer
from transformers import AutoModel

ENCODED = [
    "red shoes",
    "Wie spät fährt der letzte Zug nach Zürich? Où est la gare ? 东京的天气怎么样",
    "Heavy-Duty 3/4 in. x 50 ft. Garden Hose (Model #GH-2290), kink-resistant",
    "The lighthouse keeper rowed ashore twice a month for bread, paraffin and letters. In the winter of 1911 the "
    "sea was too high for nine weeks, and he lived on limpets and the gulls' eggs that he had pickled in June.",
]
TOKENIZED = ENCODED + [
    "",
    "  two  spaces\tand a tab\r\nand a line  ",
    "C++ vs. C#; v1.2.3 don't https://example.org/a_b?c=1",
    "naïve cafe\u0301 İstanbul STRASSE ﬁne Ｗｉｄｅ x² ½",
    "emoji 🙂👍🏽 and ☃ symbols™",
    "zero\u200bwidth soft\u00adhyphen no\u00a0break next\u0085line",
    "こんにちは世界。한국어 문장 ภาษาไทย مرحبا हिन्दी",
    "ΟΔΟΣ Привет, мир! 𠀀𠀁",
    "a" * 150 + " pneumonoultramicroscopicsilicovolcanoconiosis",
]
QUESTIONS = ["what did the lighthouse keeper eat", "50 ft hose", "Zürich"]
BASE = "sentence-transformers/all-MiniLM-L6-v2"
MODELS = {
    BASE: "",
    "intfloat/e5-small-v2": "query: ",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "",
    "distilbert/distilbert-base-uncased": "",
}


def tokenizer(name):
    loaded = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    loaded.no_padding()
    loaded.no_truncation()
    return loaded


def rounded(vectors):
    return [[round(float(x), 4) for x in vector] for vector in vectors]


models = {}
for name, prefix in MODELS.items():
    pieces = tokenizer(name)
    vectors = SentenceTransformer(name).encode([prefix + text for text in ENCODED], normalize_embeddings=True)
    models[name] = {"ids": [pieces.encode(prefix + text).ids for text in TOKENIZED], "vectors": rounded(vectors)}

with torch.no_grad():
    bert = AutoModel.from_pretrained(BASE)
    first = [bert(torch.tensor([ids])).last_hidden_state[0, 0] for ids in models[BASE]["ids"][: len(ENCODED)]]
cls = rounded(torch.nn.functional.normalize(torch.stack(first)))

pairs = [(query, text) for query in QUESTIONS for text in ENCODED]
logits = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2").predict(pairs, activation_fn=torch.nn.Identity())
crossed = [[*pair, round(float(logit), 4)] for pair, logit in zip(pairs, logits)]

path = Path(__file__).parent.parent / "fixtures" / "reference.json"
reference = {"texts": TOKENIZED, "models": models, "cls": cls, "pairs": crossed}
path.write_text(json.dumps(reference, separators=(",", ":")) + "\n")
