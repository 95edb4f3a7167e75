"""The Python peers of the speed benchmark. Requests and replies are lines of JSON, as in protocol.ts."""

import functools
import json
import os
import sys
import tempfile
import time

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
REPLIES = os.fdopen(3, "w")
# OpenVINO sends no telemetry when this is set.
os.environ["CI"] = "true"
scratch = tempfile.TemporaryDirectory()


def timed(work):
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


@functools.cache
def encoder(backend, samples):
    import torch
    from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model

    runtime, _, precision = backend.partition("-")
    if runtime == "torch":
        return SentenceTransformer(MODEL, device="cpu").to(torch.bfloat16 if precision else torch.float32)
    model = SentenceTransformer(MODEL, device="cpu", backend="onnx")
    folder = os.path.join(scratch.name, backend)
    model.save(folder)
    if runtime == "onnx" and precision:
        flavour = "avx512_vnni" if torch.cpu.get_capabilities().get("avx512_vnni") else "avx2"
        export_dynamic_quantized_onnx_model(model, flavour, folder, file_suffix="int8")
        return SentenceTransformer(folder, device="cpu", backend=runtime, model_kwargs={"file_name": "onnx/model_int8.onnx"})
    if runtime == "onnx":
        return model

    # The library's own export needs an older PyTorch, and its calibration a data set from the hub.
    import nncf
    import openvino

    graph = openvino.convert_model(os.path.join(folder, "onnx", "model.onnx"))
    if precision:
        rows = [dict(model.tokenizer(text, truncation=True, max_length=128, return_tensors="np")) for text in samples]
        graph = nncf.quantize(graph, nncf.Dataset(rows), model_type=nncf.ModelType.TRANSFORMER)
    openvino.save_model(graph, os.path.join(folder, "openvino", "openvino_model.xml"), compress_to_fp16=False)
    return SentenceTransformer(folder, device="cpu", backend=runtime)


calibration = []


def encode(texts, tokens, batch, backend, **_):
    import torch

    calibration[:] = calibration or texts[:32]
    model = encoder(backend, tuple(calibration))
    # PyTorch only pools the other runtimes' output, and its idle threads would spin on their cores.
    torch.set_num_threads(os.process_cpu_count() if backend.startswith("torch") else 1)
    model.max_seq_length = tokens
    model.encode(texts[:batch], batch_size=batch)
    return {"times": [timed(lambda: model.encode(texts, batch_size=batch))]}


@functools.cache
def retriever(corpus):
    import bm25s
    import Stemmer
    from bm25s.tokenization import Tokenizer

    with open(corpus, encoding="utf-8", newline="\n") as lines:
        documents = [json.loads(line) for line in lines]
    tokenizer = Tokenizer(stemmer=Stemmer.Stemmer("english"), stopwords="en")
    index = bm25s.BM25(backend="numba")
    index.index(tokenizer.tokenize([d["text"] for d in documents], return_as="tuple", show_progress=False), show_progress=False)

    def search(query):
        terms = tokenizer.tokenize([query], update_vocab=False, show_progress=False)
        found = index.retrieve(terms, k=min(10, len(documents)), show_progress=False, return_as="documents")
        return [documents[i] for i in found[0]]

    return search


def bm25s(corpus, queries, **_):
    search = retriever(corpus)
    return {"times": [timed(functools.partial(search, query)) for query in queries]}


def train(triples, tokens, batch, **_):
    """Trains what we do, in fp32: no dropout, and no embedding table. The first step is off the clock."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

    model = SentenceTransformer(MODEL, device="cpu").eval()
    model.max_seq_length = tokens
    model[0].auto_model.embeddings.requires_grad_(False)
    loss = MultipleNegativesRankingLoss(model)
    trained = [p for p in model.parameters() if p.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=5e-5, fused=True)
    times, count = [], 0

    def step(rows):
        nonlocal count
        columns = [model.preprocess(list(column)) for column in zip(*rows)]
        count += sum(int(column["attention_mask"].sum()) for column in columns) if times else 0
        loss(columns, None).backward()
        torch.nn.utils.clip_grad_norm_(trained, 1)
        optimizer.step()
        optimizer.zero_grad()

    for start in range(0, len(triples), batch):
        times.append(timed(functools.partial(step, triples[start : start + batch])))
    return {"times": [sum(times[1:])], "tokens": count}


for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps({"encode": encode, "bm25s": bm25s, "train": train}[request["task"]](**request)), file=REPLIES, flush=True)
