package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs/route"
)

// attemptLimit bounds one try at a receiver.
const attemptLimit = 20 * time.Second

// refusal is a failure that trying again would only repeat.
type refusal struct{ error }

// attempt delivers a notice once. Its error never holds the URL.
func attempt(ctx context.Context, n store.Notice, env config.Env, via route.Route) error {
	ctx, cancel := context.WithTimeout(ctx, attemptLimit)
	defer cancel()
	if n.To.URL != "" {
		return post(ctx, n, via)
	}
	return run(ctx, n, env)
}

// clientOf gives a client that follows no redirect, which would turn the post into a GET or send it elsewhere.
// Tests replace it.
var clientOf = route.Route.Client

func post(ctx context.Context, n store.Notice, via route.Route) error {
	body, kind := n.JSON, "application/json"
	if n.To.Format == config.FormatText {
		body, kind = []byte(n.Text), "text/plain; charset=utf-8"
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, n.To.URL, bytes.NewReader(body))
	if err != nil {
		return refusal{errors.New("notify.url is not valid")}
	}
	req.Header.Set("Content-Type", kind)
	resp, err := clientOf(via).Do(req)
	if err != nil {
		// At some services the host name is the secret, and a failed look-up or certificate names it.
		told := errors.New(strings.ReplaceAll(errors.Unwrap(err).Error(), req.URL.Hostname(), "the host of notify.url"))
		// To repeat a wrong password for an hour could lock the user's account.
		if fault, ok := errors.AsType[*route.Error](err); ok && fault.Lasting && !fault.Absent {
			return refusal{told}
		}
		return told
	}
	defer resp.Body.Close()
	err = fmt.Errorf("notify.url answered with status %d", resp.StatusCode)
	switch status := resp.StatusCode; {
	case status < http.StatusMultipleChoices:
		return nil
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests:
		return err
	}
	return refusal{err}
}

// run gives the command the JSON on stdin. It is found on the user's PATH.
func run(ctx context.Context, n store.Notice, env config.Env) error {
	cmd := exec.CommandContext(ctx, "/usr/bin/env", n.To.Command...)
	cmd.Env = append([]string{}, env.Without(n.Hide)...)
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = env.Get("HOME"), bytes.NewReader(n.JSON), time.Second
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && (exit.ExitCode() == 126 || exit.ExitCode() == 127) {
		return refusal{fmt.Errorf("notify.command: %q cannot be run", n.To.Command[0])}
	}
	return err
}
