uv venv --quiet --python "$(command -v python)" .
uv pip install --quiet --python bin/python bqemulator==1.4.0 duckdb==1.5.5 duckdb-extension-spatial==1.5.5 numpy
# The emulator would download this extension if it did not find it in its home folder.
HOME=$PWD bin/python - lib/*/site-packages/duckdb_extension_spatial/extensions/*/spatial.duckdb_extension <<'END'
import duckdb, sys
duckdb.install_extension(sys.argv[1])
END
