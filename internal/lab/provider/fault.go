package provider

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
)

// Fault spoils the ID tokens that the provider gives, in ways that it cannot be set to.
type Fault struct {
	// Claims replace the token's own. A nil value takes one out.
	Claims map[string]any
	// Unsigned keeps the old signature, where otherwise the provider's key signs again.
	Unsigned bool
}

// SetFault applies to all later tokens. Nil ends it.
func (s *Server) SetFault(fault *Fault) { s.fault.Store(fault) }

func (s *Server) spoil(response *http.Response) error {
	fault := s.fault.Load()
	if fault == nil || !strings.HasSuffix(response.Request.URL.Path, "/token") || response.StatusCode != http.StatusOK {
		return nil
	}
	defer response.Body.Close()
	var tokens struct {
		ID     string `json:"id_token"`
		Access string `json:"access_token"`
	}
	err := json.NewDecoder(response.Body).Decode(&tokens)
	if err != nil {
		return err
	}
	if tokens.ID, err = fault.apply(tokens.ID, s.key); err != nil {
		return err
	}
	body, err := json.Marshal(tokens)
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.Header.Del("Content-Length")
	return err
}

func (f *Fault) apply(token string, key *rsa.PrivateKey) (string, error) {
	parts, code := strings.Split(token, "."), base64.RawURLEncoding
	var claims object
	if err := json.NewDecoder(base64.NewDecoder(code, strings.NewReader(parts[1]))).Decode(&claims); err != nil {
		return "", err
	}
	maps.Copy(claims, f.Claims)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	payload, err := json.Marshal(claims)
	if err != nil {
		return "", err
	}
	signed := parts[0] + "." + code.EncodeToString(payload)
	if f.Unsigned {
		return signed + "." + parts[2], nil
	}
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
	return signed + "." + code.EncodeToString(signature), err
}
