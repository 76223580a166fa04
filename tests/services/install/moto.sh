# An emulator of S3, in an environment of its own so that its many pins bind nothing of ours.
uv venv --quiet --python python .
uv pip install --quiet --python bin/python 'moto[s3]==5.2.7' flask==3.1.3 flask-cors==6.1.0
