# Business rules as sandboxed code: TypeScript packs an order into parcels, and Python labels them.
# Needs nothing: levada run shipping.yaml
description: Pack an order into parcels and label them

input:
  type: object
  properties:
    order: {type: string, default: A-1042}
    lines:
      type: array
      default: [{sku: kettle, grams: 1400}, {sku: anvil, grams: 4200}, {sku: mug, grams: 350}]

steps:
  parcels:
    type: code
    config:
      language: typescript
      field_mappings: {lines: "{{ trigger.lines }}", most: 5000}
      code: |
        type Line = { sku: string; grams: number };
        type Parcel = { skus: string[]; grams: number };

        export default function pack({ lines, most }: { lines: Line[]; most: number }): Parcel[] {
          const parcels: Parcel[] = [];
          for (const { sku, grams } of lines.toSorted((a, b) => b.grams - a.grams)) {
            if (grams > most) throw new Error(`${sku} is too heavy for a parcel`);
            let parcel = parcels.find((each) => each.grams + grams <= most);
            if (!parcel) parcels.push((parcel = { skus: [], grams: 0 }));
            parcel.skus.push(sku);
            parcel.grams += grams;
          }
          return parcels;
        }
  labelled:
    type: code
    config:
      language: python
      field_mappings: {order: "{{ trigger.order }}", parcels: "{{ parcels }}"}
      code: |
        def run(inputs):
            count = len(inputs["parcels"])
            return [
                {**parcel, "label": f"{inputs['order']} {number}/{count}"}
                for number, parcel in enumerate(inputs["parcels"], 1)
            ]

output: "{{ labelled }}"

tests:
  - name: a light item fills the room beside a heavy one
    expect:
      output:
        - {skus: [anvil, mug], grams: 4550, label: A-1042 1/2}
        - {skus: [kettle], grams: 1400, label: A-1042 2/2}

  - name: an item that fits no parcel fails the run
    input: {lines: [{sku: piano, grams: 200000}]}
    expect: {status: failed, steps: {parcels: failed}}
