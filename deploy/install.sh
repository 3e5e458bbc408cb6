#!/bin/sh
# The image's install steps: tutee, its pinned dependencies and both encoders, all under one prefix.
# Run from the project's root, with uv on the PATH:  sh deploy/install.sh PREFIX
# EXTRAS=tune adds what fine-tuning needs.
set -eu
prefix=$1
uv venv --quiet --allow-existing --python "${PYTHON:-python3}" "$prefix"
uv pip install --quiet --python "$prefix/bin/python" --compile-bytecode --link-mode copy \
    --constraint constraints.txt --reinstall-package tutee ".[spacy${EXTRAS:+,$EXTRAS}]"
cp deploy/make_secrets.py "$prefix/"
"$prefix/bin/tutee" encoder fetch --out "$prefix/encoders"
chmod -R a+rX "$prefix"
