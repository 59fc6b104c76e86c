package web_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

// client is a browser with no script.
type client struct {
	t    testing.TB
	base string
	http *http.Client
	// header is added to each request.
	header http.Header
}

// page is the last answer to a request, after any redirects.
type page struct {
	t      testing.TB
	status int
	url    *url.URL
	header http.Header
	html   string
}

func newClient(t testing.TB, base string) *client {
	jar, err := cookiejar.New(nil)
	check(t, err)
	return &client{t: t, base: base, http: &http.Client{Jar: jar}, header: http.Header{}}
}

func (s *site) signedIn(t testing.TB, token string) *client {
	c := newClient(t, s.url)
	c.post("signin", "token", token).expect(http.StatusOK, "Sign out")
	return c
}

func (c *client) do(method, path string, form url.Values) page {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.base+"/"+path, strings.NewReader(form.Encode()))
	check(c.t, err)
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := c.http.Do(request)
	check(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(c.t, err)
	return page{c.t, response.StatusCode, response.Request.URL, response.Header, string(body)}
}

func (c *client) get(path string) page {
	c.t.Helper()
	return c.do(http.MethodGet, path, nil)
}

// post sends fields, given as name, value, name, value.
func (c *client) post(path string, fields ...string) page {
	c.t.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return c.do(http.MethodPost, path, form)
}

// drawnForm is a form of a page, with the values that a browser would send.
type drawnForm struct {
	c      *client
	action string
	values url.Values
}

// form returns the first form of a page whose action ends with a text, such as "do/ratio".
func (c *client) form(path, action string) drawnForm {
	c.t.Helper()
	return c.formOf(c.get(path), action)
}

func (c *client) formOf(p page, action string) drawnForm {
	c.t.Helper()
	markup := regexp.MustCompile(`(?s)action="[./]*(` + action + `)">(.*?)</form>`).FindStringSubmatch(p.html)
	if markup == nil {
		c.t.Fatalf("%s has no form for %s", p.url, action)
	}
	f := drawnForm{c, markup[1], url.Values{}}
	for _, field := range regexp.MustCompile(`<input [^>]*name="(\w+)"[^>]* value="([^"]*)"`).FindAllStringSubmatch(markup[2], -1) {
		f.values.Add(field[1], html.UnescapeString(field[2]))
	}
	return f
}

// send posts the form with some fields set, given as name, value, name, value. It confirms a preview.
func (f drawnForm) send(fields ...string) page {
	f.c.t.Helper()
	answer := f.preview(fields...)
	if answer.status != http.StatusAccepted {
		return answer
	}
	return f.preview(append(fields, "confirm", answer.seal())...)
}

// seal is the value of a preview's button.
func (p page) seal() string { return p.find(`name="confirm" value="(\w+)"`) }

// preview is send, but confirms nothing.
func (f drawnForm) preview(fields ...string) page {
	f.c.t.Helper()
	values := maps.Clone(f.values)
	for i := 0; i < len(fields); i += 2 {
		values.Set(fields[i], fields[i+1])
	}
	return f.c.do(http.MethodPost, f.action, values)
}

// sentBy returns the form as another session would forge it.
func (f drawnForm) sentBy(other *client) drawnForm {
	f.c, f.values = other, maps.Clone(f.values)
	mac := hmac.New(sha256.New, []byte(other.http.Jar.Cookies(other.get("").url)[0].Value))
	mac.Write([]byte("form"))
	f.values.Set("form_token", hex.EncodeToString(mac.Sum(nil)))
	return f
}

// find returns the first group of a regular expression's match in the markup.
func (p page) find(pattern string) string {
	p.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(p.html)
	if match == nil {
		p.t.Fatalf("%s has nothing like %s", p.url, pattern)
	}
	return html.UnescapeString(match[1])
}

var notText = regexp.MustCompile(`(?s)<svg.*?</svg>|<[^>]*>`)

// text is what a reader sees, with single spaces.
func (p page) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(notText.ReplaceAllString(p.html, " "))), " ")
}

func (p page) expect(status int, texts ...string) page {
	p.t.Helper()
	if p.status != status {
		p.t.Errorf("%s answered %d, want %d: %.1000s", p.url, p.status, status, p.text())
	}
	for _, text := range texts {
		if !strings.Contains(p.text(), text) {
			p.t.Errorf("%s does not say %q: %.3000s", p.url, text, p.text())
		}
	}
	return p
}

func (p page) lacks(texts ...string) page {
	p.t.Helper()
	for _, text := range texts {
		if strings.Contains(p.text(), text) {
			p.t.Errorf("%s says %q", p.url, text)
		}
	}
	return p
}
