package provider

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
)

type object = map[string]any

// Person is an account at the provider.
type Person struct {
	Name, Address string
	Verified      bool
	// Groups, WLCGGroups and Entitlements go into the claims groups, wlcg.groups and entitlements.
	Groups, WLCGGroups, Entitlements []string
}

func (p Person) account() object {
	account := object{
		"username": p.Name, "email": p.Address, "enabled": true, "scope": []string{"openid", "profile", "email"},
		"email_verified": fmt.Sprint(p.Verified),
	}
	for claim, values := range map[string][]string{"groups": p.Groups, "wlcg.groups": p.WLCGGroups, "entitlements": p.Entitlements} {
		if values != nil {
			account[claim] = values
		}
	}
	return account
}

// configure sets the provider up through its own API, as the admin that a new database has.
func (s *Server) configure(callback string) {
	s.admin = s.signIn("admin", "password")
	var err error
	s.key, err = rsa.GenerateKey(rand.Reader, 2048)
	s.must(err)
	public, err := x509.MarshalPKIXPublicKey(&s.key.PublicKey)
	s.must(err)

	fields := object{"email_verified": object{"read": true, "write": true}}
	claims := []object{
		{"name": "preferred_username", "user-property": "username", "mandatory": true},
		{"name": "email_verified", "user-property": "email_verified", "mandatory": true, "type": "boolean", "boolean-value-true": "true", "boolean-value-false": "false"},
	}
	for _, list := range []string{"groups", "wlcg.groups", "entitlements"} {
		fields[list] = object{"multiple": true, "read": true, "write": true}
		claims = append(claims, object{"name": list, "user-property": list, "mandatory": true})
	}
	s.send(s.admin, "PUT", "/mod/user/database", object{
		"module": "database", "name": "database", "order_rank": 0,
		"parameters": object{"use-glewlwyd-connection": true, "pbkdf2-iterations": 1, "data-format": fields},
	})
	s.send(s.admin, "PUT", "/mod/user/database/reset", nil)
	for _, scope := range []string{"profile", "email"} {
		s.send(s.admin, "POST", "/scope/", object{"name": scope, "display_name": scope, "password_required": true, "password_max_age": 0})
	}
	s.send(s.admin, "POST", "/mod/plugin/", object{"module": "oidc", "name": "oidc", "parameters": object{
		"iss": s.Issuer, "jwt-type": "rsa", "jwt-key-size": "256", "jwks-show": true,
		"key":  string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(s.key)})),
		"cert": string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})),

		"access-token-duration": 3600, "refresh-token-duration": 3600, "code-duration": 600,
		"auth-type-code-enabled": true, "auth-type-id-token-enabled": true,
		"auth-type-token-enabled": false, "auth-type-password-enabled": false, "auth-type-client-enabled": false, "auth-type-refresh-enabled": false,
		"pkce-allowed": true, "pkce-required": true, "email-claim": "mandatory", "claims": claims,
	}})
	s.send(s.admin, "POST", "/client/", object{
		"client_id": ClientID, "name": ClientID, "enabled": true, "confidential": true, "client_secret": clientSecret, "scope": []string{},
		"redirect_uri": []string{callback}, "authorization_type": []string{"code"}, "token_endpoint_auth_method": []string{"client_secret_basic"},
	})
}

// Add makes an account, whose holder has agreed to tell the client about themselves. It returns a client that is signed in to it.
func (s *Server) Add(p Person) *http.Client {
	s.t.Helper()
	account := p.account()
	account["password"] = password
	s.send(s.admin, "POST", "/user/", account)
	client := s.signIn(p.Name, password)
	s.send(client, "PUT", "/auth/grant/"+ClientID, object{"scope": "openid profile email"})
	return client
}

// SignInScript is for a browser to evaluate until it has left the provider's pages. It signs in and goes on.
// It fills in and sends the form in one step, since the page empties the form whenever it draws itself anew.
func SignInScript(name string) string {
	return fmt.Sprintf(`(find => {
		if (find("button.btn-success")) window.continued ||= !find("button.btn-success").click();
		if (window.sent || !find("#passwordForm #username")) return;
		for (const [field, text] of [["#username", %q], ["#password", %q]]) {
			Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(find(field), text);
			find(field).dispatchEvent(new Event("input", {bubbles: true}));
		}
		window.sent = !find("#loginbut").click();
	})(selector => document.querySelector(selector))`, name, password)
}

// Change replaces what an account says.
func (s *Server) Change(p Person) {
	s.t.Helper()
	s.send(s.admin, "PUT", "/user/"+p.Name, p.account())
}

// signIn returns a client that goes on at the provider's page as a person would, by the button Continue.
func (s *Server) signIn(name, password string) *http.Client {
	jar, err := cookiejar.New(nil)
	s.must(err)
	client := &http.Client{Jar: jar, CheckRedirect: func(next *http.Request, _ []*http.Request) (err error) {
		if next.URL.Path == "/login.html" {
			next.URL, err = url.Parse(next.URL.Query().Get("callback_url") + "&g_continue")
		}
		return err
	}}
	s.send(client, "POST", "/auth/", object{"username": name, "password": password})
	return client
}

func (s *Server) send(client *http.Client, method, path string, body object) {
	s.t.Helper()
	data, err := json.Marshal(body)
	s.must(err)
	request, err := http.NewRequest(method, s.front.URL+"/api"+path, bytes.NewReader(data))
	s.must(err)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	s.must(err)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		s.t.Fatalf("the provider answered %s %s with %s: %s", method, path, response.Status, answer)
	}
}

// Answer lets a client from Add follow a link to the provider, and returns the query with which it is sent back.
func (s *Server) Answer(client *http.Client, link string) url.Values {
	s.t.Helper()
	stopping := *client
	stopping.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if "http://"+next.URL.Host != s.front.URL {
			return http.ErrUseLastResponse
		}
		return client.CheckRedirect(next, via)
	}
	response, err := stopping.Get(link)
	s.must(err)
	defer response.Body.Close()
	back, err := response.Location()
	s.must(err)
	return back.Query()
}
