# Find the articles that best fit each question, by the words that they share.
#   lodepipe run examples/retrieve.yaml
name: retrieve
vars: {corpus: examples/articles.jsonl, questions: examples/questions.jsonl}
stages:
  - name: articles
    read: {path: "${corpus}"}
  - read: {path: "${questions}"}
  # A question that shares no word with any article has no result.
  - search:
      against: articles
      scorer: bm25
      column: question
      against_column: text
      k: 3
      id: name
      against_id: id
      query_columns: [question]
      doc_columns: [text]
  - write: {path: out/retrieved.csv}
