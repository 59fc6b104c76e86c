package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"groupshare/conf"
	"groupshare/internal/api"
)

const (
	providerTimeout = 15 * time.Second
	// rediscoverAfter keeps strangers from making the server flood the provider.
	rediscoverAfter = time.Minute
)

// CallbackPage is where the provider sends people back to.
const CallbackPage = "callback"

// provider is a site's provider of OpenID Connect. It is asked only when someone signs in, so nothing else waits for it.
type provider struct {
	settings conf.SSO
	callback string
	secret   string
	http     *http.Client
	now      func() time.Time
	last     atomic.Pointer[discovery]
}

type discovery struct {
	*oidc.Provider
	client *oauth2.Config
	time   time.Time
}

func newProvider(config *conf.Config, now func() time.Time) (*provider, error) {
	secret, err := api.ReadTokenFile(config.SSO.ClientSecretFile)
	if err != nil {
		return nil, fmt.Errorf("sso.client_secret_file: %w", err)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if transport.TLSClientConfig, err = api.TrustFile(config.SSO.CAFile); err != nil {
		return nil, fmt.Errorf("sso.%w", err)
	}
	return &provider{
		settings: config.SSO, callback: PublicPage(config, CallbackPage), secret: secret, now: now,
		http: &http.Client{Transport: transport, Timeout: providerTimeout},
	}, nil
}

// PublicPage returns the URL of a page of the dashboard, or "" if the site has no public URL.
func PublicPage(config *conf.Config, page string) string {
	if config.Server.PublicURL == "" {
		return ""
	}
	return strings.TrimRight(config.Server.PublicURL, "/") + "/" + page
}

func refusef(format string, args ...any) error {
	return api.Errorf(http.StatusForbidden, format, args...)
}

func unreachable(what string, err error) error {
	return api.Errorf(http.StatusBadGateway, "%s: %.400v. Tokens and mailed links work without the provider", what, err)
}

func (p *provider) discover(ctx context.Context) (*discovery, error) {
	if last := p.last.Load(); last != nil && p.now().Sub(last.time).Abs() < rediscoverAfter {
		return last, nil
	}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, p.http), p.settings.Issuer)
	if wrong, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return nil, refusef("sso.issuer is %q, but the provider there calls itself %.200q: the two must be the same", wrong.Provided, wrong.Discovered)
	} else if err != nil {
		return nil, unreachable("the provider at "+p.settings.Issuer+" (sso.issuer) cannot be used", err)
	}
	d := &discovery{Provider: found, time: p.now(), client: &oauth2.Config{
		ClientID: p.settings.ClientID, ClientSecret: p.secret, Endpoint: found.Endpoint(), RedirectURL: p.callback,
		Scopes: append([]string{oidc.ScopeOpenID}, p.settings.Scopes...),
	}}
	p.last.Store(d)
	return d, nil
}

// redeem trades the code of an attempt for what the provider says of the person.
func (p *provider) redeem(ctx context.Context, config *conf.Config, attempt Attempt, code string) (claims, error) {
	d, err := p.discover(ctx)
	if err != nil {
		return nil, err
	}
	ctx = oidc.ClientContext(ctx, p.http)
	tokens, err := d.client.Exchange(ctx, code, oauth2.VerifierOption(attempt.verifier()))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.Response.StatusCode < http.StatusInternalServerError {
		return nil, refusef("the provider did not take its code back (%s %.100s %.200s). Try again; if that fails too, check sso.client_id and sso.client_secret_file",
			refused.Response.Status, refused.ErrorCode, refused.ErrorDescription)
	} else if err != nil {
		return nil, unreachable("the provider gave no token", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	said, err := p.verify(ctx, d, raw, attempt.nonce())
	if err != nil || said.lacking(config) == nil || d.UserInfoEndpoint() == "" {
		return said, err
	}
	// Many providers keep the ID token small, and tell the rest only here.
	info, err := d.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, unreachable("the provider's userinfo cannot be read", err)
	}
	if info.Subject != said["sub"] {
		return nil, refusef("the provider's userinfo is of another person than its ID token")
	}
	var more claims
	if err := info.Claims(&more); err != nil {
		return nil, err
	}
	return said.with(more), nil
}

// verify returns the claims of an ID token. Each refusal names what the admin should look at.
func (p *provider) verify(ctx context.Context, d *discovery, raw, nonce string) (said claims, err error) {
	if raw == "" {
		return nil, refusef("the provider sent no ID token: allow the scope openid for the client %q", p.settings.ClientID)
	}
	// The library's refusals of an issuer and an audience cannot be told from others, so those two are checked below.
	id, err := d.Verifier(&oidc.Config{SkipIssuerCheck: true, SkipClientIDCheck: true, Now: p.now}).Verify(ctx, raw)
	if expired, ok := errors.AsType[*oidc.TokenExpiredError](err); ok {
		return nil, refusef("the provider's ID token expired at %s, and this server's clock says %s: check both clocks",
			expired.Expiry.UTC().Format(time.RFC3339), p.now().UTC().Format(time.RFC3339))
	} else if err != nil {
		return nil, refusef("the provider's ID token is not valid (%.300v): its signature must be by one of the public keys that the provider publishes", err)
	}
	if err := id.Claims(&said); err != nil {
		return nil, err
	}
	switch party, named := said["azp"]; {
	case id.Issuer != p.settings.Issuer:
		return nil, refusef("the ID token is from the issuer %.200q, but sso.issuer is %q", id.Issuer, p.settings.Issuer)
	case !slices.Contains(id.Audience, p.settings.ClientID):
		return nil, refusef("the ID token is for the audience %.200q, but sso.client_id is %q", id.Audience, p.settings.ClientID)
	case named && party != p.settings.ClientID:
		return nil, refusef("the ID token was given to the client %.200q, but sso.client_id is %q", fmt.Sprint(party), p.settings.ClientID)
	case id.Nonce != nonce:
		return nil, refusef("the ID token has the wrong nonce, so it is from another sign-in. Try again; if that fails too, the provider does not return the nonce that it is sent")
	case id.Subject == "":
		return nil, refusef("the ID token names no subject")
	}
	return said, nil
}
