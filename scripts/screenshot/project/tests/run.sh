. ./slug.sh
check() {
	sleep 0.5
	[ "$(slug "$1")" = "$2" ] || { echo "FAIL: slug '$1' gave '$(slug "$1")', want '$2'"; exit 1; }
}
check 'Hello World' hello-world
check 'far   apart' far-apart
echo '2 checks passed'
