# Gather the files that tills leave in Azure for a day into one Parquet file in Cloud Storage.
# Needs `levada[azure,gcs]`, and a login to each: `az login` and `gcloud auth application-default login` will do.
name: tills_to_gcs
input:
  type: object
  required: [day]
  properties: {day: {type: string}}
steps:
  receipts:
    type: azure_blob_ingest
    config:
      account_url: https://acme.blob.core.windows.net
      container: tills
      key: "{{ trigger.day }}/*.csv"
      file_column: till_file
  archive:
    type: gcs_write
    from: receipts
    config: {bucket: acme-archive, key: "receipts/{{ trigger.day }}.parquet"}
output: "{{ archive.rows }}"

tests:
  - name: a day's receipts are archived
    input: {day: "2026-05-04"}
    mock:
      receipts: [{total: 9.5, till_file: 2026-05-04/till-1.csv}]
      archive: {rows: 1}
    expect: {status: succeeded, output: 1}
