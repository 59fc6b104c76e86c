package web

import (
	"errors"
	"net/http"
	"net/url"

	"groupshare/internal/api"
)

// actions are what forms post to, as do/NAME. A form needs a line here, and {{.Drawn "NAME" STATE}} in its template.
// It then acts once and only on what its sender saw, and is shown again as it was typed if it is refused.
var actions = withSettings(map[string]action{
	"ratio":       restingOn(termsOfForm, ratioFacts, setRatio),
	"ratio-reset": restingOn(termsOfForm, ratioFacts, resetRatio),
	"priority":    restingOn(memberOfForm, priorityFacts, setPriority),
	"auto":        restingOn(termsOfForm, bandFacts, setStanding),
	"auto-revoke": restingOn(termsOfForm, standingFacts, revokeStanding),
	"reserve":     restingOn(returnsOfForm, returnFacts, planReturn),
	"pause":       restingOn(pauseOfForm, pauseFacts, pauseRecovery),
	"resume":      restingOn(pauseOfForm, pauseFacts, resumeRecovery),
	// These name something that never changes, and the API refuses it once it is gone.
	"decide":         {do: decideSignedIn},
	"member-add":     {do: addMember},
	"member-remove":  {do: removeMember},
	"reserve-cancel": {do: cancelReturn},
	"confirm-config": {do: confirmConfig},
	"confirm-owner":  {do: confirmOwner},
	"confirm-store":  {do: confirmStore},
	"leave":          {do: leaveGroup},
	// These rest on nothing that their pages show.
	"rescore": {do: rescore},
	"hosts":   {do: orderHosts},
	// These tell the API when they were drawn, since their nodes may be typed later.
	"order":   {do: orderNodes},
	"lift":    {do: liftOrder},
	"confirm": {do: confirmRemovals},
})

// action is what a form does.
type action struct {
	// do returns what it did, in words that are not shown if the form has a fault by then.
	do func(*form) string
	// facts, if set, words the state that a form is drawn from.
	facts func(*visit, any) facts
}

// restingOn makes an action that is done only if the state, as read finds it, has the facts that the form was drawn from.
func restingOn[State any](read func(*form) State, words func(*visit, State) facts, do func(*form, State) string) action {
	return action{
		facts: func(v *visit, state any) facts { return words(v, state.(State)) },
		do: func(f *form) string {
			present := read(f)
			if f.err == nil {
				f.err = checkFacts(f.drawing().Facts, words(f.visit, present))
			}
			return do(f, present)
		},
	}
}

// act does what a form asks, and goes back to the form's page, which then shows the receipt.
func act(v *visit) error {
	name := v.r.PathValue("action")
	a, known := actions[name]
	if !known {
		return api.NotFoundf("there is no such action")
	}
	if v.session == "" {
		return api.Errorf(http.StatusUnauthorized, "you are signed out, so nothing was done; sign in, and send the form again")
	}
	r, err := v.h.forms.once(v, func() (receipt, error) {
		f := &form{visit: v, err: v.checkFormToken()}
		return f.receipt("do/"+name, a.do(f)), nil
	})
	if err != nil {
		return err
	}
	back := localPage(v.Param("back"))
	query := back.Query()
	query.Set(receiptParam, r.id)
	return v.redirect((&url.URL{Path: back.Path, RawQuery: query.Encode()}).String())
}

// receipt says what came of a form: what was done, or else its fault.
func (f *form) receipt(action, done string) receipt {
	r := receipt{time: f.now, session: f.session, notice: notice{done, "good"}}
	if shown, waits := errors.AsType[*preview](f.err); waits {
		r.notice, r.refusal = notice{shown.Error(), "ask"}, &refusal{http.StatusAccepted, action, f.r.PostForm, shown}
	} else if f.err != nil {
		r.notice, r.refusal = f.explain(f.err), &refusal{api.StatusOf(f.err), action, f.r.PostForm, nil}
	} else if f.warning != "" {
		r.notice = notice{done + " " + f.Sentence(f.warning), "warn"}
	}
	return r
}
