. ./lib/slug.sh

expect() {
	got=$(slug "$1")
	[ "$got" = "$2" ] || { echo "slug '$1' gave '$got', not '$2'"; exit 1; }
}

expect 'two words' two-words
expect 'Hello World' hello-world
expect 'far   apart' far-apart
echo '3 tests pass'
