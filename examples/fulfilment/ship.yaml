# The child of fulfilment.yaml. Shows a durable wait: the buyer has half an hour for second thoughts.
# Needs a carrier's API in place of api.example.com.
description: Book a parcel with the carrier

steps:
  grace:
    type: wait
    from: trigger
    config: {amount: 30, unit: minutes}
  book:
    type: webhook_post
    from: grace
    config: {url: "https://api.example.com/parcels"}
    retry: {attempts: 3, delay: 5m}
  booking:
    type: noop
    from: '{{ {"delivery": book.tracking, "booked_at": now()} }}'

output: "{{ booking }}"

tests:
  - name: the parcel is booked after half an hour
    now: 2027-03-01T09:00:00Z
    input: {id: 8, kg: 2.5}
    mock: {book: {tracking: RR123}}
    expect:
      output: {delivery: RR123, booked_at: 2027-03-01T09:30:00Z}
