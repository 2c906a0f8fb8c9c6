package login

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"path"
	"strings"
)

// onlyWildcards leaves * and ? as the only syntax that path.Match sees, and lets them match a slash.
var onlyWildcards = strings.NewReplacer(`\`, `\\`, "[", `\[`, "/", "\x00")

// matches reports whether text fits one of ssh's patterns, which have * and ?.
func matches(pattern, text string) bool {
	matched, _ := path.Match(onlyWildcards.Replace(pattern), strings.ReplaceAll(text, "/", "\x00"))
	return matched
}

// namesHost reports whether the hosts of a known_hosts line include name,
// which is in lower case. They are one hashed name, or a list of patterns.
func namesHost(hosts, name string) bool {
	if hashed, ok := strings.CutPrefix(hosts, "|1|"); ok {
		encodedSalt, hash, _ := strings.Cut(hashed, "|")
		salt, err := base64.StdEncoding.DecodeString(encodedSalt)
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(name))
		return err == nil && base64.StdEncoding.EncodeToString(mac.Sum(nil)) == hash
	}
	named := false
	for pattern := range strings.SplitSeq(strings.ToLower(hosts), ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if !matches(pattern, name) {
			continue
		}
		if negated {
			return false
		}
		named = true
	}
	return named
}
