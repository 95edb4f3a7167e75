"""sentence-transformers' trainer against the clock. Reads a task from a JSON file, and prints its runs as JSON."""

import json
import os
import random
import sys
import tempfile
import time

import torch
from datasets import Dataset
from sentence_transformers import SentenceTransformer, SentenceTransformerTrainer, SentenceTransformerTrainingArguments, util
from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss
from transformers import TrainerCallback

task = json.load(open(sys.argv[1]))

# The best of those tried on msrd's dev split. bf16 is twice as fast where the processor has it.
TOKENS, BATCH, RATE, HARD_NEGATIVES = json.loads(os.environ.get("PEER", "[64, 64, 1e-4, false]"))
EPOCHS = 1 + round(task["seconds"] / 60)
WARM_UP = 0.1
BF16 = torch.cpu._is_avx512_bf16_supported()

texts = {document["id"]: document["text"] for document in task["documents"]}
random.seed(0)
rows = [
    {
        "anchor": lesson["query"],
        "positive": texts[random.choice(lesson["positives"])],
        **({"negative": texts[random.choice(lesson["negatives"] or list(texts))]} if HARD_NEGATIVES else {}),
    }
    for lesson in task["lessons"] * EPOCHS
    if lesson["positives"]
]

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
model.max_seq_length = TOKENS
began = None


def progress():
    return (time.time() - began) / task["seconds"] if began else 0


class Clock(TrainerCallback):
    def on_step_begin(self, args, state, control, **_):
        global began
        began = began or time.time()

    def on_step_end(self, args, state, control, **_):
        control.should_training_stop = progress() >= 1


optimizer = torch.optim.AdamW(model.parameters(), lr=RATE, fused=True)
schedule = torch.optim.lr_scheduler.LambdaLR(
    optimizer, lambda _: max(0, min(progress() / WARM_UP, (1 - progress()) / (1 - WARM_UP)))
)
with tempfile.TemporaryDirectory() as folder:
    arguments = SentenceTransformerTrainingArguments(
        output_dir=folder,
        per_device_train_batch_size=BATCH,
        batch_sampler="no_duplicates",
        bf16=BF16,
        use_cpu=True,
        save_strategy="no",
        disable_tqdm=True,
        report_to="none",
    )
    SentenceTransformerTrainer(
        model=model,
        args=arguments,
        train_dataset=Dataset.from_list(rows),
        loss=MultipleNegativesRankingLoss(model),
        optimizers=(optimizer, schedule),
        callbacks=[Clock()],
    ).train()
seconds = time.time() - began

# Encoding is off the clock, and the better of two lengths counts.
ids = list(texts)
runs = []
for model.max_seq_length in (TOKENS, 256):
    with torch.autocast("cpu", enabled=BF16):
        documents = model.encode(list(texts.values()), convert_to_tensor=True).float()
        queries = model.encode([text for _, text in task["queries"]], convert_to_tensor=True).float()
    found = zip(task["queries"], util.semantic_search(queries, documents, top_k=10))
    runs.append([[query, [[ids[hit["corpus_id"]], hit["score"]] for hit in hits]] for (query, _), hits in found])
print(json.dumps({"seconds": seconds, "runs": runs}))
