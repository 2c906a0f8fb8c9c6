#!/bin/sh
# Builds the release archives and their checksums in dist/, and publishes nothing.
#
#   scripts/release/release.sh                       every platform
#   scripts/release/release.sh linux_arm64           one platform's archive
#   scripts/release/release.sh --trial linux_arm64   the same with only its own deputy: quick, and not to publish
#
# A clean checkout of a tag gets the tag's version, and any other a snapshot's.
set -eu
cd "$(dirname "$0")/../.."

fail() {
	echo "release: $1" >&2
	exit 2
}

lists=archives
if [ $# = 2 ] && [ "$1" = --trial ]; then
	lists='archives|deputies'
	shift
fi
case $#:${1-} in
0:) narrow= ;;
1:linux_amd64 | 1:linux_arm64 | 1:darwin_amd64 | 1:darwin_arm64) narrow="s/\[.*\] # ($lists)\$/[$1]/" ;;
*) fail "name no platform, or one of linux_amd64, linux_arm64, darwin_amd64 and darwin_arm64, which may follow --trial" ;;
esac
command -v goreleaser >/dev/null || fail "goreleaser is not on your PATH: see docs/install.md"

trap 'rm -rf .manual' EXIT

mode=--snapshot
if git describe --exact-match --tags >/dev/null 2>&1 && [ -z "$(git status --porcelain)" ]; then
	mode=--skip=publish,announce
fi
sed -E "$narrow" .goreleaser.yaml | goreleaser release --clean "$mode" --config -
