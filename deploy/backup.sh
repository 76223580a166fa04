#!/usr/bin/env bash
# Copies a store into a new folder, while it is in use. See docs/deployment.md.
set -euo pipefail
umask 077

fail() { echo "backup: $1" >&2; exit 1; }

[ $# = 1 ] || fail "give the folder to make: backup.sh FOLDER"
[ ! -e "$1" ] || fail "$1 exists; give a new name"
home=${LEVADA_HOME:-$HOME/.levada}
url=${LEVADA_DATABASE_URL:-}
[ -d "$home" ] || fail "there is no folder $home; set LEVADA_HOME as the server has it"
[ -n "$url" ] || [ -f "$home/levada.db" ] || fail "$home has no levada.db; set LEVADA_HOME or LEVADA_DATABASE_URL"
target=$(realpath "$1")
declare -A places=([home]=$(realpath "$home"))
artifacts=${LEVADA_ARTIFACTS_URL:-}
if [[ ${artifacts#file://} = /* ]]; then
    [ -d "${artifacts#file://}" ] || fail "there is no folder $artifacts; set LEVADA_ARTIFACTS_URL as the server has it"
    places[artifacts]=$(realpath "${artifacts#file://}")
fi
for place in "${places[@]}"; do
    [[ $target != "$place"/* ]] || fail "$1 is inside $place; give a folder outside it"
done

# The folder gets its name only when it is whole.
draft=$(mktemp -d "$target.partial-XXXXXX")
trap 'rm -rf "$draft"' EXIT
cd "$draft"

# tar ends with 1 if a file changed or went as it read. No commit in the copy of the database points to a file that
# was still being written.
archive() { tar --create --warning=no-file-changed "$@" || [ $? = 1 ]; }

# The files of state are in state/, at the top of a place or one folder down.
state_folders() { find "$1" -ignore_readdir_race -mindepth 1 -maxdepth 2 -type d -name state -printf './%P\n'; }

state_files() {
    for place in "${places[@]}"; do
        state_folders "$place" | while read -r folder; do find "$place/$folder" -type f; done
    done | sort
}

copy_database() {
    if [ -n "$url" ]; then
        pg_dump --dbname="$url" --schema=levada --format=custom --file=levada.dump
    else
        # Unlike .backup, this reads one snapshot, and does not start again at every commit.
        rm -f levada.db
        sqlite3 -cmd ".timeout 10000" "${places[home]}/levada.db" "VACUUM INTO 'levada.db'"
    fi
}

# A file is on the disk before the commit that points to it, so the database goes first. But a table in a flow's state
# is removed once it is replaced, so those must be the same on both sides of the copy.
for attempt in 1 2 3; do
    before=$(state_files)
    copy_database
    for name in "${!places[@]}"; do
        place=${places[$name]}
        state_folders "$place" | archive --file="$name-state.tar" --directory="$place" --files-from=-
    done
    after=$(state_files)
    [ "$before" != "$after" ] || break
    [ $attempt != 3 ] || fail "a flow keeps replacing a table in its state; pause it, and try again"
done
for name in "${!places[@]}"; do
    state_folders "${places[$name]}" | archive --file="$name.tar" --directory="${places[$name]}" \
        --anchored --exclude-from=- --exclude={'./levada.db*',./levada.lock,./owners,./cache,./artifact-cache} .
done

sync -- * .
mv --no-target-directory "$draft" "$target"
sync -- "$(dirname "$target")"
[ -z "$artifacts" ] || [ -f "$target/artifacts.tar" ] || echo "backup: the objects at $artifacts are not in $1" >&2
