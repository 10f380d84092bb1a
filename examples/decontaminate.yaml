# Remove the articles that quote a test question, however much else they say.
#   lodepipe run examples/decontaminate.yaml --set corpus=YOUR_FILE --set tests=YOUR_TEST_SET
name: decontaminate
vars: {corpus: examples/articles.jsonl, tests: examples/questions.jsonl}
report: out/decontaminate.html
stages:
  - name: tests
    read: {path: "${tests}"}
  - name: corpus
    read: {path: "${corpus}"}
  - name: clean
    dedup:
      method: minhash
      scorer: containment
      id: id
      against: tests
      against_column: question
      against_id: name
  - write: {path: out/clean.parquet}
  # duplicate_of names the question that each of these holds.
  - from: clean.removed
    write: {path: out/contaminated.parquet, allow_empty: true}
