# A small chat model behind llama.cpp's server. conda-forge builds the server for x86_64 only; xllamacpp embeds it.
uv venv --quiet --python python .
uv pip install --quiet --python bin/python gguf==0.19.0 huggingface-hub==2.9.0 safetensors==0.8.0
if [ "$(uname -m)" = x86_64 ]; then
    micromamba create --yes --quiet --prefix "$PWD/env" -c conda-forge 'llama.cpp=9222=cpu*'
else
    uv pip install --quiet --python bin/python xllamacpp==2026.10.11549
fi
HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_PROGRESS_BARS=1 bin/python - <<'END'
from huggingface_hub import snapshot_download
files = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files, local_dir="source")
END
bin/python "$(dirname "$0")/llama_gguf.py" source model.gguf
rm -r source
