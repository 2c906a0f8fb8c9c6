package route

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

const maxBundleBytes = 16 << 20

// authorities returns those that the route trusts, and what is wrong with its variables. As in
// OpenSSL, the system's own count unless both variables are set. The error is only for explaining a
// certificate that is refused: many shells have a stale variable, and do not need it.
func (r Route) authorities() (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if r.file == "" || r.dirs == "" {
		pool = systemAuthorities()
	}
	var fault error
	if r.dirs != "" && addFolders(pool, filepath.SplitList(r.dirs)) == 0 {
		fault = fmt.Errorf("%s is %q, where no certificate is found", certDir, r.dirs)
	}
	if r.file != "" {
		if err := addFile(pool, r.file); err != nil {
			fault = fmt.Errorf("%s is %q: %w", certFile, r.file, err)
		}
	}
	return pool, fault
}

// systemAuthorities is a pool that the caller may add to.
func systemAuthorities() *x509.CertPool {
	// On Linux, Go takes this process's own variables for the system's settings.
	if runtime.GOOS != "linux" || os.Getenv(certFile)+os.Getenv(certDir) == "" {
		if pool, err := x509.SystemCertPool(); err == nil {
			return pool
		}
	}
	pool := x509.NewCertPool()
	for _, bundle := range []string{
		"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
	} {
		if addFile(pool, bundle) == nil {
			break
		}
	}
	addFolders(pool, []string{"/etc/ssl/certs", "/etc/pki/tls/certs"})
	return pool
}

func addFolders(pool *x509.CertPool, dirs []string) (files int) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // one that cannot be read adds none
		for _, entry := range entries {
			if addFile(pool, filepath.Join(dir, entry.Name())) == nil {
				files++
			}
		}
	}
	return files
}

// addFile takes PEM, or the DER that Windows and Keychain Access export.
func addFile(pool *x509.CertPool, path string) error {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxBundleBytes) {
		return errors.New("not a plain file of at most 16 MiB")
	}
	data, err := os.ReadFile(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	if pool.AppendCertsFromPEM(bytes.ReplaceAll(data, []byte("\ufeff"), nil)) {
		return nil
	}
	certificate, err := x509.ParseCertificate(data)
	if err != nil {
		return errors.New("it holds no certificate in PEM or DER form")
	}
	pool.AddCert(certificate)
	return nil
}
