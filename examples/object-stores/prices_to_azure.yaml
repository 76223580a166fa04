# Publish the price list that is kept in Cloud Storage as a workbook in Azure.
# Needs `levada[gcs,azure]`, and the secrets `google_account` and `azure_connection`.
name: prices_to_azure
steps:
  prices:
    type: gcs_ingest
    config: {bucket: acme-catalog, key: prices/current.parquet, credentials_ref: "secret:google_account"}
  workbook:
    type: azure_blob_write
    from: prices
    config: {container: sales, key: prices.xlsx, connection_ref: "secret:azure_connection"}
output: "{{ workbook.rows }}"

tests:
  - name: the prices are published
    mock:
      prices: [{sku: "007", price: 12.5}]
      workbook: {rows: 1}
    expect: {status: succeeded, output: 1}
