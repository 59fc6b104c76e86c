package web

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"groupshare/internal/api"
	"groupshare/internal/store"
)

// confirmField is the name of the button that confirms a change.
const confirmField = "confirm"

// preview is what a form would change. It is the fault of a form that has not been confirmed yet.
type preview struct {
	api.Preview
	// Seal stands for what was typed, so that a form which is edited after its preview gets another.
	Seal string
}

func (*preview) Error() string { return "Nothing has changed yet. Look at what would, and confirm it." }

// confirm lets a form go on only if its sender has seen what the change would do. If not, it gets them that.
func (f *form) confirm(change api.TermsChange) {
	typed := maps.Clone(f.r.PostForm)
	for _, name := range []string{"drawn", "form_token", "back", confirmField} {
		typed.Del(name)
	}
	seal := store.SecretKey(typed.Encode())[:16]
	if f.Param(confirmField) == seal {
		return
	}
	change.Group = f.Param("group")
	if shown := submit(f, api.PreviewTerms, change); f.err == nil {
		f.err = &preview{shown, seal}
	}
}

// previewView is a preview on a page.
type previewView struct {
	*visit
	*preview
}

// PreviewOf returns the preview that belongs in the form for do/ACTION, or nil. Forms of one action differ by their class.
func (v *visit) PreviewOf(action string, class ...string) *previewView {
	r := v.refusal
	if r == nil || r.preview == nil || r.action != "do/"+action || len(class) > 0 && class[0] != r.typed.Get("class") {
		return nil
	}
	return &previewView{v, r.preview}
}

// Offers says in words what a node gives to guests.
func (*previewView) Offers(o api.Offer, cores int) string {
	words := []string{fmt.Sprintf("%d of %s shared", o.SharedCores, count(cores, "core"))}
	if o.BriefCores > 0 {
		words = append(words, fmt.Sprintf("%d of them to the shortest tier only", o.BriefCores))
	}
	if o.FillerCores > 0 {
		words = append(words, fmt.Sprintf("filler on %d", o.FillerCores))
	}
	if o.BackWithinSeconds > 0 {
		words = append(words, "for up to "+spanWords(time.Duration(o.BackWithinSeconds)*time.Second))
	}
	if o.Preemptible {
		words = append(words, "preemptible guests on any idle core")
	}
	if o.Partners != "" {
		words = append(words, "to "+strings.ReplaceAll(o.Partners, ",", " and ")+" only")
	}
	return strings.Join(words, ", ")
}

// Back says by when the owner could have a node's cores again.
func (p *previewView) Back(c api.NodesChange) string {
	var sentences []string
	switch {
	case c.NoEnd:
		sentences = append(sentences, "A job with no limit runs there, so no time is known.")
	case c.GuestsGoneBy.After(p.now):
		sentences = append(sentences, fmt.Sprintf("Guests that run now may stay until %s, %s.", p.Time(c.GuestsGoneBy), p.Relative(c.GuestsGoneBy)))
	case !c.GuestsGoneBy.IsZero():
		sentences = append(sentences, "The guests in the way can be evicted now.")
	case c.After.SharedCores+c.After.FillerCores < c.Before.SharedCores+c.Before.FillerCores:
		sentences = append(sentences, "No guest is in the way, so the cores are back at once.")
	}
	if within := time.Duration(c.After.BackWithinSeconds) * time.Second; within > 0 {
		sentences = append(sentences, fmt.Sprintf("A core that a new guest took now would be back by %s.", p.Time(p.now.Add(within))))
	}
	if c.After.Preemptible {
		sentences = append(sentences, "Preemptible guests leave reserved cores as soon as its own jobs wait.")
	}
	if sentences == nil {
		return "The cores are its own at once."
	}
	return strings.Join(sentences, " ")
}
