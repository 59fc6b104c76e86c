package web

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"html/template"
	"maps"
	"slices"
	"strings"
	"time"

	"groupshare/internal/api"
)

// drawing is what a form carries of the page that it was drawn on.
type drawing struct {
	// Ticket tells a form that is sent twice from the same form drawn twice.
	Ticket string    `json:"ticket"`
	Time   time.Time `json:"time"`
	Facts  facts     `json:"facts,omitempty"`
}

// facts is the state that a form rests on, in words for its sender, as in "the ratio": "60%".
type facts map[string]string

// maxChanges is how many changed facts a refusal names.
const maxChanges = 5

// Drawn returns the hidden fields of a form for do/ACTION. state is the value that the page shows, for an action
// that rests on one.
func (v *visit) Drawn(action string, state ...any) (template.HTML, error) {
	a, known := actions[action]
	if !known || (a.facts != nil) != (len(state) == 1) {
		return "", fmt.Errorf("there is no action %q that rests on %d values", action, len(state))
	}
	var seen facts
	if a.facts != nil {
		seen = a.facts(v, state[0])
	}
	return v.drawn(seen) + hidden("form_token", v.FormToken()) + hidden("back", v.Here()), nil
}

// Ticket returns the hidden field of a form that needs no session.
func (v *visit) Ticket() template.HTML { return v.drawn(nil) }

func (v *visit) drawn(seen facts) template.HTML {
	data, _ := json.Marshal(drawing{rand.Text(), v.now, seen}) // texts and the present time always encode
	return hidden("drawn", string(data))
}

func hidden(name, value string) template.HTML {
	return template.HTML(`<input type="hidden" name="` + name + `" value="` + html.EscapeString(value) + `">`)
}

// drawing returns what the posted form carries; zero if nothing.
func (v *visit) drawing() (d drawing) {
	if json.Unmarshal([]byte(v.r.PostForm.Get("drawn")), &d) != nil {
		return drawing{}
	}
	return d
}

// checkFacts refuses a form that was drawn from other facts than the present ones.
func checkFacts(seen, present facts) error {
	all := facts{}
	maps.Copy(all, seen)
	maps.Copy(all, present)
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if seen[name] != present[name] {
			changes = append(changes, fmt.Sprintf("%s was %s, and is now %s", name, cmp.Or(seen[name], "not there"), cmp.Or(present[name], "gone")))
		}
	}
	if more := len(changes) - maxChanges; more > 0 {
		changes = append(changes[:maxChanges], "and "+count(more, "other change"))
	}
	if len(changes) == 0 {
		return nil
	}
	return api.Conflictf("nothing was done, because things have changed since you looked: %s", strings.Join(changes, "; "))
}
