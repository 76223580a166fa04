#!/usr/bin/env bash
# Puts what backup.sh made into an empty LEVADA_HOME and, for PostgreSQL, an empty database.
set -euo pipefail
umask 077

fail() { echo "restore: $1" >&2; exit 1; }

[ $# = 1 ] || fail "give the folder of a backup: restore.sh FOLDER"
[ -f "$1/files.tar" ] || fail "$1 is not a backup; give a folder that backup.sh made"
home=${LEVADA_HOME:-$HOME/.levada}
url=${LEVADA_DATABASE_URL:-}
[ ! -e "$home" ] || [ -z "$(ls -A "$home")" ] || fail "$home is not empty; move it aside, or set another LEVADA_HOME"

if [ -f "$1/levada.dump" ]; then
    [ -n "$url" ] || fail "$1 is of PostgreSQL; set LEVADA_DATABASE_URL to an empty database"
    pg_restore --dbname="$url" --no-owner --no-privileges --single-transaction "$1/levada.dump" \
        || fail "nothing was restored; LEVADA_DATABASE_URL must reach a database without the schema levada"
else
    [ -z "$url" ] || fail "$1 is of SQLite; unset LEVADA_DATABASE_URL"
fi
mkdir -p "$home"
for archive in files state; do
    tar --extract --directory="$home" --file="$1/$archive.tar"
done
[ -n "$url" ] || cp "$1/levada.db" "$home/"
sync --file-system "$home"
