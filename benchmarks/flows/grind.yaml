steps:
  each:
    type: loop
    from: trigger
    config: {concurrency: 8}
    steps:
      grind:
        type: python_function
        from: "{{ item }}"
        config:
          pure: true
          code: |
            def run(item):
                return item + sum(n % 7 for n in range(700_000))
    output: "{{ grind }}"
output: "{{ sum(each) }}"
