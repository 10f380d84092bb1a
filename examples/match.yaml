# Merge a list's repeated suppliers, then find the supplier of each invoice, in spite of typing errors and gaps.
#   lodepipe run examples/match.yaml
name: match
vars: {suppliers: examples/suppliers.csv, invoices: examples/invoices.csv, known: examples/invoice-suppliers.csv}
report: out/match.html
stages:
  - read: {path: "${suppliers}"}
  - normalize: {column: name, output: plain_name, lowercase: true, strip_accents: true}
  - name: suppliers
    dedup:
      method: fuzzy
      id: id
      threshold: 0.85
      # Only rows that agree on either are compared. Without this, the time grows with the square of the rows.
      block_by: [postcode, plain_name]
      # A blank street drops out, and the name then counts alone.
      columns:
        - {column: plain_name, scorer: ratio, weight: 2}
        - {column: street, scorer: ratio}
  - from: suppliers.removed
    write: {path: out/repeated-suppliers.csv, allow_empty: true}

  - read: {path: "${invoices}"}
  - normalize: {column: name, output: plain_name, lowercase: true, strip_accents: true}
  # On large tables, add `block_by` here too.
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
    read: {path: "${known}"}
  - from: matches
    evaluate: {task: matching, judgements: {from: known, query_id: invoice, doc_id: supplier}}
