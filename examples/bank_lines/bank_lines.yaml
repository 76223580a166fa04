# Put the lines of a bank statement under accounts, archive them, and have the spending typeset.
# Needs gzip, and Docker or Podman, to run; nothing for its tests.
description: Spending by account

steps:
  lines:
    type: file_reader
    config: {path: lines.csv}
  booked:
    type: python_function
    from: lines
    config: {import_path: "ledger:with_accounts", pure: true}
  by_batch:
    type: batch_processor
    from: booked
    config:
      batch_size: 3
      pure: true
      batch_code: |
        from ledger import spending

        def run(batch, batch_number):
            return {"page": batch_number, "spent": spending(batch)}
  archive:
    type: shell_command
    from: booked
    config: {command: "gzip > booked-{{ booked[0].day }}.json.gz"}
  page:
    type: docker_container
    from: "Spent: {{ by_batch }}"
    config: {image: "pandoc/minimal", arguments: [--to, html], network: none}

output: {pages: "{{ by_batch }}", html: "{{ page.stdout }}"}

tests:
  - name: money that comes in is no spending
    mock:
      archive: {stdout: "", stderr: "", exit_code: 0}
      page: {stdout: "<p>Spent</p>", stderr: "", exit_code: 0}
    expect:
      output:
        pages: [{page: 1, spent: {food: 800, home: 3150}}, {page: 2, spent: {travel: 2700}}]
        html: "<p>Spent</p>"
