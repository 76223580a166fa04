#!/usr/bin/env bash
# Puts what backup.sh made into an empty LEVADA_HOME and, for PostgreSQL, an empty database.
set -euo pipefail
umask 077

fail() { echo "restore: $1" >&2; exit 1; }

[ $# = 1 ] || fail "give the folder of a backup: restore.sh FOLDER"
[ -f "$1/home.tar" ] || fail "$1 is not a backup; give a folder that backup.sh made"
home=${LEVADA_HOME:-$HOME/.levada}
url=${LEVADA_DATABASE_URL:-}
declare -A places=([home]=$home)
if [ -f "$1/artifacts.tar" ]; then
    artifacts=${LEVADA_ARTIFACTS_URL:-}
    places[artifacts]=${artifacts#file://}
    [[ ${places[artifacts]} = /* ]] || fail "$1 holds artifacts; set LEVADA_ARTIFACTS_URL to an empty folder"
fi
for place in "${places[@]}"; do
    [ ! -e "$place" ] || [ -z "$(ls -A "$place")" ] || fail "$place is not empty; move it aside, or set another folder"
done

if [ -f "$1/levada.dump" ]; then
    [ -n "$url" ] || fail "$1 is of PostgreSQL; set LEVADA_DATABASE_URL to an empty database"
    pg_restore --dbname="$url" --no-owner --no-privileges --single-transaction "$1/levada.dump" \
        || fail "nothing was restored; LEVADA_DATABASE_URL must reach a database without the schema levada"
else
    [ -z "$url" ] || fail "$1 is of SQLite; unset LEVADA_DATABASE_URL"
fi
for name in "${!places[@]}"; do
    mkdir -p "${places[$name]}"
    for archive in "$name" "$name-state"; do
        tar --extract --preserve-permissions --directory="${places[$name]}" --file="$1/$archive.tar"
    done
done
[ -n "$url" ] || cp "$1/levada.db" "$home/"
sync --file-system "${places[@]}"
