package api

import (
	"cmp"
	"net/http"
)

// Guard puts a handler that is no endpoint behind the API's tokens and rates. Any one of the rules admits.
func (m *Mux) Guard(next http.Handler, rules ...Access) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, authErr := m.caller(r)
		refusal := Admins.admit(caller, false)
		for _, rule := range rules {
			if refusal != nil {
				refusal = rule.admit(caller, m.gate.AnonymousRead())
			}
		}
		if err := cmp.Or(m.Throttle(r, caller), authErr, refusal); err != nil {
			m.writeError(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}
