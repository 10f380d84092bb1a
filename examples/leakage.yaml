# Remove the training rows that say the same as a test row, even in other words.
#   lodepipe run examples/leakage.yaml --set train=YOUR_TRAINING_SET --set test=YOUR_TEST_SET
name: leakage
vars: {train: examples/tickets.jsonl, test: examples/test-tickets.jsonl, model: sentence-transformers/all-MiniLM-L6-v2}
report: out/leakage.html
stages:
  - read: {path: "${test}"}
  - name: test
    embed: {model: "${model}"}
  - read: {path: "${train}"}
  - embed: {model: "${model}"}
  - name: clean
    dedup: {method: semantic, column: embedding, threshold: 0.9, id: id, against: test}
    # A larger share points to a wrong split, so the run fails.
    require: ["removed_fraction < 0.25"]
  - write: {path: out/train.parquet}
  # duplicate_of names the test row that each of these repeats.
  - from: clean.removed
    select: {columns: [id, text, duplicate_of, similarity]}
  - write: {path: out/leaked.csv, allow_empty: true}
