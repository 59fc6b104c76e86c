package web

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// refill puts what was typed back into the refused form of a page, so that no template has to.
func (r *refusal) refill(page *bytes.Buffer) error {
	document, err := html.Parse(page)
	if err != nil {
		return err
	}
	for form := range document.Descendants() {
		if form.DataAtom != atom.Form || !r.cameFrom(form) {
			continue
		}
		for field := range form.Descendants() {
			if typed, sent := r.typed[attribute(field, "name")]; sent && fill(field, typed) {
				reveal(field)
			}
		}
	}
	return html.Render(page, document)
}

// cameFrom reports whether a form has the same action, for the same objects.
func (r *refusal) cameFrom(form *html.Node) bool {
	if r.action == "" {
		return attribute(form, "method") != "post"
	}
	for field := range form.Descendants() {
		name := attribute(field, "name")
		names := attribute(field, "type") == "hidden" && !slices.Contains([]string{"drawn", "form_token", "back"}, name)
		if names && !slices.Contains(r.typed[name], attribute(field, "value")) {
			return false
		}
	}
	return strings.HasSuffix(attribute(form, "action"), r.action)
}

// fill sets a field, and reports whether it then holds something.
func fill(field *html.Node, typed []string) bool {
	switch kind := attribute(field, "type"); {
	case field.DataAtom == atom.Select:
		for option := range field.Descendants() {
			if option.DataAtom == atom.Option {
				setFlag(option, "selected", slices.Contains(typed, optionValue(option)))
			}
		}
	case field.DataAtom == atom.Textarea:
		for field.FirstChild != nil {
			field.RemoveChild(field.FirstChild)
		}
		field.AppendChild(&html.Node{Type: html.TextNode, Data: typed[0]})
	case field.DataAtom != atom.Input || kind == "hidden" || kind == "password":
		return false
	case kind == "checkbox" || kind == "radio":
		setFlag(field, "checked", !hasAttribute(field, "value") || slices.Contains(typed, attribute(field, "value")))
	default:
		setFlag(field, "value", false)
		field.Attr = append(field.Attr, html.Attribute{Key: "value", Val: typed[0]})
	}
	return typed[0] != ""
}

func optionValue(option *html.Node) string {
	if hasAttribute(option, "value") || option.FirstChild == nil {
		return attribute(option, "value")
	}
	return option.FirstChild.Data
}

// reveal opens the details that hold a field.
func reveal(field *html.Node) {
	for outer := range field.Ancestors() {
		if outer.DataAtom == atom.Details {
			setFlag(outer, "open", true)
		}
	}
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

func hasAttribute(n *html.Node, name string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
}

func setFlag(n *html.Node, name string, on bool) {
	n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
	if on {
		n.Attr = append(n.Attr, html.Attribute{Key: name})
	}
}
