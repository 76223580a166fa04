# Group a gym's members by the week of their first visit, and see how many still come in each later week.
# Needs levada[pandas].
description: Weekly retention of members

input:
  type: object
  properties:
    minimum_minutes: {type: integer, default: 0}

steps:
  visits:
    type: file_reader
    config: {path: visits.csv}
  cohorts:
    type: sql_transform
    from: visits
    config:
      query: |
        WITH weeks AS (
          SELECT member, date_trunc('week', day)::DATE AS week, min(week) OVER (PARTITION BY member) AS cohort
          FROM input
          WHERE minutes >= {{ trigger.minimum_minutes }}
        )
        SELECT cohort, date_diff('week', cohort, week) AS age, count(DISTINCT member) AS members
        FROM weeks
        GROUP BY ALL
  grid:
    type: pandas_transform
    from: cohorts
    config:
      expression: |
        wide = df.pivot(index="cohort", columns="age", values="members").sort_index().sort_index(axis=1)
        wide.fillna(0).add_prefix("week_")

output: "{{ grid }}"

tests:
  - name: one of the first two members keeps coming
    expect:
      output:
        - {cohort: "2026-03-02", week_0: 2, week_1: 1, week_2: 1}
        - {cohort: "2026-03-09", week_0: 1, week_1: 0, week_2: 0}

  - name: short visits do not count
    input: {minimum_minutes: 40}
    expect:
      output: [{cohort: "2026-03-02", week_0: 2, week_2: 1}]
