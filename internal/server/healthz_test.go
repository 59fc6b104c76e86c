package server

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"groupshare/internal/store"
)

func TestHealthzFailsWhileTheStoreIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, coreConfig)
		expect := func(want int) {
			t.Helper()
			answer := httptest.NewRecorder()
			if f.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/healthz", nil)); answer.Code != want {
				t.Errorf("got %d %s, want %d", answer.Code, answer.Body, want)
			}
		}
		f.step(0)
		time.Sleep(time.Hour)
		f.check(f.store.Update(func(*store.Tx) error {
			expect(http.StatusOK)
			time.Sleep(longestStall + time.Second)
			expect(http.StatusServiceUnavailable)
			return nil
		}))
		expect(http.StatusOK)
	})
}
