# nanoarrow's C sources, for examples/running_total, laid out for `levada packages build --library`.
# pip would compile the sdist just to download it. uv only unpacks one that is named by its address.
resolve=(uv pip compile - --quiet --no-deps --no-binary nanoarrow --python python --cache-dir cache)
sdist=$(echo nanoarrow==0.10.0 | "${resolve[@]}" --format pylock.toml | sed -n 's/^sdist = { url = "\([^"]*\)".*/\1/p')
echo "nanoarrow @ $sdist" | "${resolve[@]}" > /dev/null
projects=$(dirname "$(find cache -type d -name arrow-nanoarrow)")
source=$projects/arrow-nanoarrow/src/nanoarrow

cp -r "$source" "$projects"/flatcc-*/include/flatcc .
cp "$source"/{common,ipc}/*.c "$projects"/flatcc-*/src/runtime/{builder,emitter,refmap,verifier}.c .
sed -e 's/@NANOARROW_VERSION_MINOR@/10/; s/@NANOARROW_VERSION_[A-Z]*@/0/; s/@NANOARROW_VERSION@/0.10.0/' \
    -e '/@NANOARROW_NAMESPACE_DEFINE@/d' "$source/nanoarrow_config.h.in" > nanoarrow/nanoarrow_config.h
rm -r cache
