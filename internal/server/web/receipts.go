package web

import (
	"net/url"
	"slices"
	"sync"
	"time"

	"groupshare/internal/store"
)

// The receipts are bounded and do not outlast the server. A form that comes again without one is stale.
const (
	maxReceipts = 1000
	receiptLife = time.Hour
)

// receipt is what came of a form.
type receipt struct {
	id   string
	time time.Time
	// session is the one that sent the form, or that a sign-in began.
	session string
	notice  notice
	// page is where a form that needs no session leads.
	page string
	// refusal is set if nothing was done.
	refusal *refusal
}

// refusal is a form that was not acted on, as it was typed.
type refusal struct {
	status int
	// action ends the form's address; it is empty for a search.
	action string
	typed  url.Values
	// preview is set if the form only waits to be confirmed.
	preview *preview
}

// receipts lets forms act one at a time, and each only once.
type receipts struct {
	acting sync.Mutex
	mu     sync.Mutex
	kept   []receipt // oldest first
}

// once returns the receipt of the posted form. It calls act unless the same form has been acted on already.
// Only its sender can repeat a form, since nobody else knows its ticket.
func (rs *receipts) once(v *visit, act func() (receipt, error)) (receipt, error) {
	rs.acting.Lock()
	defer rs.acting.Unlock()
	id := store.SecretKey(v.Here() + " " + v.r.PostForm.Encode())[:32]
	if first, found := rs.find(id, v.now); found && first.refusal == nil && v.drawing().Ticket != "" {
		return first, nil
	}
	r, err := act()
	if err != nil {
		return receipt{}, err
	}
	r.id = id
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.kept = slices.DeleteFunc(rs.kept, func(old receipt) bool { return old.id == id || v.now.Sub(old.time) >= receiptLife })
	rs.kept = append(rs.kept[max(0, len(rs.kept)+1-maxReceipts):], r)
	return r, nil
}

func (rs *receipts) find(id string, now time.Time) (receipt, bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, r := range rs.kept {
		if r.id == id {
			return r, now.Sub(r.time) < receiptLife
		}
	}
	return receipt{}, false
}

// show puts a receipt on this page. An old one says that it is, since the page may have moved on.
func (v *visit) show(r receipt) {
	v.Notice, v.refusal = r.notice, r.refusal
	if v.now.Sub(r.time) > time.Minute {
		v.Notice.Text += " That was " + v.Relative(r.time) + "."
	}
}
