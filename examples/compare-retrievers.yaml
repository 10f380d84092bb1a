# Do two embedding models find better answers than BM25 does?
#   lodepipe run examples/compare-retrievers.yaml
# For your own set, add `--set data=FOLDER`, with the same three files. The example's judgements are model-labelled.
name: compare-retrievers
vars: {data: examples/helpdesk, column: text, out: out}
report: ${out}/retrievers.html
stages:
  - name: qrels
    read: {path: "${data}/qrels.txt"}
  - name: docs
    read: {path: "${data}/corpus.jsonl"}
  - name: queries
    read: {path: "${data}/queries.jsonl"}

  - name: bm25_hits
    search: {against: docs, scorer: bm25, against_column: "${column}", k: 100, id: id, against_id: id}

  # fp32 gives sentence-transformers' figures. Leave `precision` out for speed.
  - name: minilm_docs
    from: docs
    embed: {column: "${column}", model: sentence-transformers/all-MiniLM-L6-v2, precision: fp32}
  - from: queries
    embed: {model: sentence-transformers/all-MiniLM-L6-v2, precision: fp32}
  - name: minilm_hits
    search: {against: minilm_docs, scorer: cosine, k: 100, id: id, against_id: id}

  - name: e5_docs
    from: docs
    embed: {column: "${column}", model: intfloat/e5-small-v2, prompt: "passage: ", precision: fp32}
  - from: queries
    embed: {model: intfloat/e5-small-v2, prompt: "query: ", precision: fp32}
  - name: e5_hits
    search: {against: e5_docs, scorer: cosine, k: 100, id: id, against_id: id}

  - name: scores
    evaluate:
      task: retrieval
      judgements: qrels
      runs: {bm25: bm25_hits, minilm: minilm_hits, e5: e5_hits}
      baseline: bm25
      metrics: [ndcg@10, map, mrr, recall@100, precision@5]
      bootstrap: 1000
    require:
      - delta("minilm", "ndcg@10") > 0
  - write: {path: "${out}/retrievers.csv"}
  - from: scores.per_query
    write: {path: "${out}/retrievers-by-query.csv"}
