# Label each ticket's sentiment, and find the five that best match a question.
#   lodepipe run examples/predict.yaml --set corpus=YOUR_FILE
name: predict
vars: {corpus: examples/tickets.jsonl}
stages:
  - read: {path: "${corpus}"}
  - predict: {model: distilbert/distilbert-base-uncased-finetuned-sst-2-english, output: sentiment}
  - select: {columns: {query: "'Why did I pay twice?'"}, keep_others: true}
  - predict: {model: cross-encoder/ms-marco-MiniLM-L6-v2, column: query, pair: text}
  - rank: {order: [{column: score, order: desc}], k: 5, sort: true}
  - write: {path: out/matches.jsonl}
