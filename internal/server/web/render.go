package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"groupshare/internal/format/chart"
	"groupshare/internal/format/hostlist"
)

//go:embed static templates
var files embed.FS

// pages holds, by name, each page's template within the layout.
type pages map[string]*template.Template

func parsePages() pages {
	shared := template.Must(template.New("layout.html").Funcs(template.FuncMap{
		"number": number, "brief": brief, "headline": headline, "hours": hours, "count": count, "percent": percent,
		"short": hostlist.Short, "nodeList": nodeList, "pattern": hostlist.Compress, "state": stateOf,
	}).ParseFS(files, "templates/shared/*.html"))
	all := pages{}
	for _, name := range glob("templates/*.html") {
		all[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return all
}

// render sends nothing until the whole page is drawn, so that a failure is never half a page.
func (v *visit) render(status int, name string, page any) error {
	var body bytes.Buffer
	if err := v.h.pages[name].Execute(&body, page); err != nil {
		return err
	}
	if v.refusal != nil {
		if err := v.refusal.refill(&body); err != nil {
			return err
		}
		status = v.refusal.status
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	v.w.WriteHeader(status)
	// A client that has left cannot be told.
	_, _ = body.WriteTo(v.w)
	return nil
}

// assets holds the static files by name.
type assets struct {
	files map[string][]byte
	// version changes with any of them, so that browsers may keep them for ever.
	version string
}

// loadAssets joins the style sheets into one, app.css.
func loadAssets() assets {
	a := assets{files: map[string][]byte{"app.css": []byte(chart.Stylesheet)}}
	sum := sha256.New()
	sum.Write(a.files["app.css"])
	for _, file := range glob("static/*") {
		data, _ := files.ReadFile(file) // an embedded file is always read
		sum.Write(data)
		name := path.Base(file)
		if path.Ext(name) == ".css" {
			name = "app.css"
		}
		a.files[name] = append(a.files[name], data...)
	}
	a.version = hex.EncodeToString(sum.Sum(nil)[:6])
	return a
}

func (a assets) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	data, found := a.files[name]
	if !found {
		http.NotFound(w, r)
		return
	}
	if r.FormValue("v") == a.version {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
	_, _ = w.Write(data)
}

// Asset returns the URL of a static file.
func (v *visit) Asset(name string) string {
	return v.Root + "static/" + name + "?v=" + v.h.assets.version
}

func glob(pattern string) []string {
	names, _ := fs.Glob(files, pattern) // it fails only for a malformed pattern
	return names
}
