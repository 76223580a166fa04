# Debian 12 has no pgvector. Debian 13's packages come from this machine's mirror, and are unpacked, not installed.
suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $suite" 'Component: main' | sed -n 1p)
mkdir -p apt/lists/partial
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" > apt/sources.list
apart=(-qq -o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$PWD/apt/lists"
    -o "Dir::Cache=$PWD/apt" -o Dir::State::Status=/dev/null -o Acquire::Languages=none -o APT::Sandbox::User=root)
apt-get "${apart[@]}" update
(cd apt && apt-get "${apart[@]}" download postgresql-17 postgresql-17-pgvector libc6 libicu76 libldap2 libpq5 libssl3t64 libstdc++6)
for package in apt/*.deb; do
    dpkg-deb --extract "$package" server
done
rm -r apt server/usr/share/{doc,locale} server/usr/lib/postgresql/17/lib/bitcode server/usr/lib/*/gconv

# They need Debian 13's own loader. One program starts the other by name.
for program in server/usr/lib/postgresql/17/bin/{initdb,postgres}; do
    mv "$program" "$program.elf"
    cat > "$program" <<'END'
#!/bin/sh
libraries=$(echo "${0%/postgresql/17/bin/*}"/*-linux-gnu)
exec "$libraries"/ld-linux-* --library-path "$libraries" --argv0 "$0" "$0.elf" "$@"
END
    chmod +x "$program"
done
