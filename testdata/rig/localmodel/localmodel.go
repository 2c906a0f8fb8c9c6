// Package localmodel starts a real llama-server or Ollama on loopback, with a
// tiny model that it writes itself. Nothing is downloaded.
package localmodel

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig"
)

// Server is a running server, which ends with the test.
type Server struct {
	// URL is a provider's base_url.
	URL string

	t             testing.TB
	program, home string
	port          string
}

// LlamaCpp starts llama-server with more flags, such as "-c", "8192". It takes any name for the model.
func LlamaCpp(t testing.TB, flags ...string) *Server {
	t.Helper()
	s := prepare(t, "llama-server")
	s.start("/health", append([]string{
		"--model", "tiny.gguf", "--host", "127.0.0.1", "--port", s.port, "--jinja", "--offline", "--threads", "1",
	}, flags...))
	return s
}

// Ollama starts Ollama, which has no model until Create.
func Ollama(t testing.TB) *Server {
	t.Helper()
	s := prepare(t, "ollama")
	s.start("/api/version", []string{"serve"})
	return s
}

// Create gives Ollama the tiny model under a name, with a context of so many tokens, or with zero Ollama's default.
func (s *Server) Create(name string, window int) {
	s.t.Helper()
	modelfile := "FROM ./tiny.gguf\nPARAMETER num_thread 1\nTEMPLATE \"\"\"" + goTemplate + "\"\"\"\n"
	if window > 0 {
		modelfile += fmt.Sprintf("PARAMETER num_ctx %d\n", window)
	}
	s.must(os.WriteFile(filepath.Join(s.home, "Modelfile"), []byte(modelfile), 0o644))
	if output, err := s.command("create", name).CombinedOutput(); err != nil {
		s.t.Fatalf("ollama create: %v\n%s", err, output)
	}
}

// Log is all that the server has printed.
func (s *Server) Log() string {
	text, _ := os.ReadFile(filepath.Join(s.home, "log")) // start has made it
	return string(text)
}

func prepare(t testing.TB, program string) *Server {
	t.Helper()
	s := &Server{t: t, program: rig.Need(t, program), home: t.TempDir()}
	s.must(os.WriteFile(filepath.Join(s.home, "tiny.gguf"), tinyModel(), 0o644))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	_, s.port, _ = net.SplitHostPort(listener.Addr().String())
	s.must(listener.Close())
	s.URL = "http://127.0.0.1:" + s.port + "/v1"
	return s
}

func (s *Server) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.program, args...)
	cmd.Dir = s.home
	cmd.Env = []string{
		"HOME=" + s.home, "TMPDIR=" + s.home, "OLLAMA_HOST=127.0.0.1:" + s.port, "OLLAMA_NO_CLOUD=1",
		"OMP_NUM_THREADS=1", // idle threads spin, and would starve the other tests
	}
	return cmd
}

// start runs the server, and waits until it answers at the path ready.
func (s *Server) start(ready string, args []string) {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.home, "log"))
	s.must(err)
	defer log.Close()
	cmd := s.command(args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ollama has a child for each model
	s.must(cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log tells why
		close(exited)
	}()
	s.t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // it may have ended already
		<-exited
	})
	rig.Eventually(s.t, s.program, func() bool {
		select {
		case <-exited:
			s.t.Fatalf("%s has ended:\n%s", s.program, s.Log())
		default:
		}
		resp, err := http.Get("http://127.0.0.1:" + s.port + ready)
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	})
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
