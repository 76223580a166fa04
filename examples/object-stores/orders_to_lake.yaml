# Every ten minutes, add the order files that have arrived in S3 to a lake of Parquet files, a folder a country.
# Needs `levada[s3]`, AWS credentials, and buckets of your own.
name: orders_to_lake
triggers:
  - schedule: {every: 10m}
steps:
  arrived:
    type: s3_ingest
    config: {bucket: acme-inbox, key: "orders/**/*.csv", incremental: true}
  lake:
    type: s3_write
    from: arrived
    when: len(arrived) > 0
    config: {bucket: acme-lake, prefix: orders/, file_format: parquet, partition_by: country}
output: "{{ default(lake.rows, 0) }}"

tests:
  - name: new orders are added
    mock:
      arrived: [{id: 1, country: PT}, {id: 2, country: ES}]
      lake: {rows: 2}
    expect: {status: succeeded, output: 2}
  - name: nothing is written when nothing has arrived
    mock: {arrived: []}
    expect: {status: succeeded, output: 0, steps: {lake: skipped}}
