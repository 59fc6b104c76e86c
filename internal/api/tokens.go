package api

import (
	"net/http"
	"time"
)

// The routes of tokens, and of signing in at the command line.
var (
	WhoAmI      = Declare[None, Caller](http.MethodGet, "/whoami", Anyone, "The name and role of the token in use")
	ListTokens  = Declare[None, []Token](http.MethodGet, "/tokens", Admins, "The tokens, without their secrets")
	CreateToken = Declare[TokenRequest, NewToken](http.MethodPost, "/tokens", Admins, "Make a token; its secret is shown only here")
	RevokeToken = Declare[TokenName, None](http.MethodDelete, "/tokens/{name}", Admins, "Revoke a token")
	GetLogin    = Declare[None, LoginPage](http.MethodGet, "/login", Anyone, "The page on which a person gets a code to log in with")
	LogIn       = Declare[LoginCode, Login](http.MethodPost, "/login", Anyone, "Trade that code for a token of the same person")
	LogOut      = Declare[LoginSecret, None](http.MethodPost, "/logout", Anyone, "Revoke a token that came from such a code")
	SignOut     = Declare[PersonName, SignedOut](http.MethodDelete, "/sign-ins/{name}", Admins, "End a person's sessions, and revoke the tokens of their logins")
)

// TokenRequest asks for a token.
type TokenRequest struct {
	Name    string    `json:"name"`
	Role    Role      `json:"role"`
	Group   string    `json:"group,omitempty" doc:"The group of an owner's token"`
	Expires time.Time `json:"expires,omitzero" doc:"Without it the token works until it is revoked"`
}

// Token describes a token.
type Token struct {
	TokenRequest
	Created   time.Time `json:"created,omitzero"`
	CreatedBy string    `json:"created_by,omitempty"`
	LastUsed  time.Time `json:"last_used,omitzero"`
	File      string    `json:"file,omitempty" doc:"The file that the token is provisioned from"`
}

// NewToken is a token with its secret.
type NewToken struct {
	Token
	Secret string `json:"secret"`
}

// TokenName names a token.
type TokenName struct {
	Name string `json:"-" path:"name"`
}

// LoginPage says where logging in begins.
type LoginPage struct {
	URL string `json:"url" doc:"Empty if the site has no public_url; the page is then /login on this server"`
}

// LoginCode is what that page shows to someone who is signed in.
type LoginCode struct {
	Code string `json:"code"`
}

// LoginSecret is the secret of a person's token.
type LoginSecret struct {
	Secret string `json:"secret"`
}

// Login is a token that has a person's rights.
type Login struct {
	Secret  string    `json:"secret"`
	Expires time.Time `json:"expires"`
	Caller  Caller    `json:"caller"`
}

// PersonName names a person as the audit log does.
type PersonName struct {
	Name string `json:"-" path:"name"`
}

// SignedOut counts what a person held.
type SignedOut struct {
	Sessions int `json:"sessions"`
	Tokens   int `json:"tokens"`
}
