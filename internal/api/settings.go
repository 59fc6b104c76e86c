package api

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// ClientSettings says how a command or an agent finds the server. It is the content of client.toml.
type ClientSettings struct {
	URL   string `toml:"url,omitempty"`
	Token string `toml:"token,omitempty"`
	// TokenFile is read at each request, so that a token can be replaced under a running agent.
	TokenFile string `toml:"token_file,omitempty"`
	// TokenOptional goes on with no token if TokenFile may not be read: the users of an access point
	// share its client.toml with the agent, but not its token.
	TokenOptional bool   `toml:"-"`
	CAFile        string `toml:"ca_file,omitempty"`
	// PinnedCert is the server's own certificate file, for a client that calls it by a name which that does not list.
	PinnedCert string `toml:"pinned_cert,omitempty"`
	// AgentDir is where the access point's agent keeps its files.
	AgentDir string `toml:"agent_dir,omitempty"`
}

// LoadClientSettings reads a client.toml. File names in it are relative to its directory.
func LoadClientSettings(path string) (ClientSettings, error) {
	var s ClientSettings
	data, err := os.ReadFile(path)
	if err != nil {
		return s, err
	}
	err = toml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte(byteOrderMark)))).DisallowUnknownFields().Decode(&s)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return s, fmt.Errorf("%s:%d: unknown key %q; the keys are url, token, token_file, ca_file, pinned_cert and agent_dir",
			path, line, strings.Join(unknown.Errors[0].Key(), "."))
	} else if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		return s, fmt.Errorf("%s:%d: %w", path, line, err)
	} else if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	for _, name := range []*string{&s.TokenFile, &s.CAFile, &s.PinnedCert, &s.AgentDir} {
		if *name != "" && !filepath.IsAbs(*name) {
			*name = filepath.Join(filepath.Dir(path), *name)
		}
	}
	return s, nil
}

const byteOrderMark = "\uFEFF"

// ErrNoTokenFile says that a token's file cannot be opened.
var ErrNoTokenFile = errors.New("token file")

// ReadTokenFile returns the one secret that a file holds.
func ReadTokenFile(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrNoTokenFile, err)
	}
	words := strings.Fields(strings.TrimPrefix(string(data), byteOrderMark))
	if len(words) != 1 {
		return "", fmt.Errorf("token file %s must hold one token and nothing else, but has %d words", path, len(words))
	}
	return words[0], nil
}

// HasToken is false if requests would go without a token, and with no error.
func (s ClientSettings) HasToken() bool {
	token, err := s.token()
	return token != "" || err != nil
}

func (s ClientSettings) token() (string, error) {
	if s.Token != "" || s.TokenFile == "" {
		return strings.TrimSpace(s.Token), nil
	}
	token, err := ReadTokenFile(s.TokenFile)
	if s.TokenOptional && errors.Is(err, fs.ErrPermission) {
		return "", nil
	}
	return token, err
}
