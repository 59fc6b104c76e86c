package auth

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"groupshare/conf"
	"groupshare/internal/api"
	"groupshare/internal/store"
)

// Attempt is the secret of one sign-in at the provider, which only the browser keeps. The state, the nonce and
// PKCE's verifier follow from it, so strangers can make the server remember nothing.
type Attempt string

func (a Attempt) state() string    { return store.SecretKey("state " + string(a)) }
func (a Attempt) nonce() string    { return store.SecretKey("nonce " + string(a)) }
func (a Attempt) verifier() string { return store.SecretKey("verifier " + string(a)) }

var errNoSSO = api.NotFoundf("this site has no single sign-on")

// Provision reads the files that a config names for single sign-on. They replace the last ones once use is called.
func (s *Sessions) Provision(config *conf.Config) (use func(), err error) {
	var p *provider
	if config.SSO.Issuer != "" {
		p, err = newProvider(config, s.Now)
	}
	return func() { s.provider.Store(p) }, err
}

// AskProvider begins an attempt, and returns where to send the browser.
func (s *Sessions) AskProvider(ctx context.Context) (_ Attempt, target string, err error) {
	p := s.provider.Load()
	if p == nil {
		return "", "", errNoSSO
	}
	d, err := p.discover(ctx)
	if err != nil {
		return "", "", err
	}
	a := Attempt(rand.Text())
	return a, d.client.AuthCodeURL(a.state(), oidc.Nonce(a.nonce()), oauth2.S256ChallengeOption(a.verifier())), nil
}

// BeginWithProvider takes the query with which the provider sent a browser back, and returns the secret of a new session.
func (s *Sessions) BeginWithProvider(ctx context.Context, attempt Attempt, answer url.Values) (secret string, err error) {
	config, p := s.Config(), s.provider.Load()
	switch {
	case p == nil:
		return "", errNoSSO
	case attempt == "":
		return "", refusef("this browser began no sign-in to compare the state with, or took too long. Try again; if that fails too, "+
			"allow cookies, and check that server.public_url is where people reach the dashboard (%s)", config.Server.PublicURL)
	case answer.Get("state") != attempt.state():
		return "", refusef("the provider's answer has the wrong state, so it is not for the last sign-in that this browser began. Try again")
	case answer.Has("error"):
		return "", refusef("the provider refused the sign-in: %.100s %.300s", answer.Get("error"), answer.Get("error_description"))
	}
	said, err := p.redeem(ctx, config, attempt, answer.Get("code"))
	if err != nil {
		return "", err
	}
	someone, err := said.person(config)
	if err != nil {
		return "", err
	}
	someone.Issuer, someone.Subject, someone.Said = p.settings.Issuer, fmt.Sprint(said["sub"]), s.Now().UTC()
	who := holder{Person: &someone}
	caller, err := s.callerOf(who, refusef("the provider knows you as %s, who is no admin, owner or viewer here, and no member of a group. %s", someone.Name, said.describe(config)))
	if err != nil {
		return "", err
	}
	return store.Change(s.Store, func(tx *store.Tx) (string, error) { return s.begin(tx, who, caller) })
}
