package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Client calls a server over HTTP.
type Client struct {
	base  string
	token func() (string, error)
	http  *http.Client
	// user goes into the UserHeader.
	user string
}

// NewClient returns a client for the server that the settings name.
func NewClient(settings ClientSettings) (*Client, error) {
	base, err := url.Parse(settings.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, fmt.Errorf("the server's address %q is not an http or https URL", settings.URL)
	}
	transport := &http.Transport{
		Proxy:       http.ProxyFromEnvironment,
		DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		// A busy node may take seconds between two polls, and a handshake costs the server far more than a poll.
		IdleConnTimeout:       30 * time.Second,
		TLSHandshakeTimeout:   time.Minute,
		ResponseHeaderTimeout: 10 * time.Minute,
	}
	if transport.TLSClientConfig, err = settings.trust(); err != nil {
		return nil, err
	}
	return &Client{
		base: strings.TrimRight(settings.URL, "/"), token: settings.token,
		http: &http.Client{
			Transport: transport,
			// Following a redirect would turn a change into a GET, and report it done.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// Do implements Conn.
func (c *Client) Do(ctx context.Context, route *Route, in, out any) error {
	req, err := c.request(ctx, route, in)
	if err != nil {
		return err
	}
	resp, err := c.http.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach the server at %s: %w", c.base, failure.Err)
	} else if err != nil {
		return err
	}
	if stream, ok := out.(*Stream); ok && resp.StatusCode == http.StatusOK {
		stream.ReadCloser = resp.Body
		return nil
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return fmt.Errorf("reading the answer of %s: %w", c.base, err)
	}
	if resp.StatusCode != http.StatusOK {
		// An agent makes a new client after each failure, and the old one must not keep its connection.
		c.http.CloseIdleConnections()
		return c.refusal(req, resp, body)
	}
	if err := json.Unmarshal(body, out); err != nil {
		return fmt.Errorf("the answer of %s is not groupshare's: %w", c.base, err)
	}
	return nil
}

func (c *Client) request(ctx context.Context, route *Route, in any) (*http.Request, error) {
	target, body, err := route.encodeRequest(in)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, route.Method, c.base+target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.user != "" {
		req.Header.Set(UserHeader, c.user)
	}
	token, err := c.token()
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return req, err
}

func (c *Client) refusal(req *http.Request, resp *http.Response, body []byte) error {
	refusal := &Error{Status: resp.StatusCode}
	if json.Unmarshal(body, refusal) != nil || refusal.Message == "" {
		refusal.Message = fmt.Sprintf("the server at %s answered %s", c.base, resp.Status)
	}
	if resp.StatusCode == http.StatusUnauthorized && req.Header.Get("Authorization") == "" {
		refusal.Message += ": set GROUPSHARE_TOKEN, give --token-file, or run `groupshare login`"
	}
	return refusal
}
