# Merge a list's repeated suppliers, then find the supplier of each invoice, in spite of typing errors and gaps.
#   lodepipe run examples/match.yaml
name: match
report: out/match.html
stages:
  - read: {path: examples/suppliers.csv}
  - normalize: {column: name, output: plain_name, lowercase: true, strip_accents: true}
  - name: suppliers
    dedup:
      method: fuzzy
      id: id
      threshold: 0.85
      # A blank street drops out, and the name then counts alone.
      columns:
        - {column: plain_name, scorer: ratio, weight: 2}
        - {column: street, scorer: ratio}
  - from: suppliers.removed
    write: {path: out/repeated-suppliers.csv, allow_empty: true}

  - read: {path: examples/invoices.csv}
  - normalize: {column: name, output: plain_name, lowercase: true, strip_accents: true}
  # On large tables, add `block_by: [postcode, street]` to compare only rows that agree on either.
  - name: matches
    search:
      against: suppliers
      id: id
      k: 1
      score_cutoff: 0.7
      columns:
        - {column: plain_name, scorer: ratio, weight: 2}
        - {column: street, scorer: ratio}
      query_columns: [name, amount]
      doc_columns: {supplier: name}
  - write: {path: out/matched-invoices.csv}

  # Score the matches against the pairs that are known to be true.
  - name: known
    read: {path: examples/invoice-suppliers.csv}
  - from: matches
    evaluate: {task: matching, judgements: {from: known, query_id: invoice, doc_id: supplier}}
