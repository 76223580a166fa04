uv venv --quiet --python "$(command -v python)" .
uv pip install --quiet --python bin/python 'fakesnow[server]==0.12.1' snowflake-connector-python==4.8.1 duckdb==2.0.1 sqlglot==30.22.0
