package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/go-hclog"

	"groupshare/internal/api"
)

// rig is an access point and its server, on the clock of a synctest bubble.
type rig struct {
	t         *testing.T
	dir, file string
	stop      func()
	// Job n's record is written n seconds after began.
	began time.Time

	away, deaf atomic.Bool
	// mu guards the rest, which is the server's.
	mu        sync.Mutex
	jobs      []uint32
	gaps      []string
	collector api.Collector
}

func withRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, dir: t.TempDir(), file: filepath.Join(t.TempDir(), "epochs"), began: time.Now().Add(-time.Hour), stop: func() {}}
		defer func() { r.stop() }()
		test(r)
	})
}

func (r *rig) start() {
	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		collect(ctx, Options{Host: "ap", Dir: r.dir, EpochHistory: r.file, Log: hclog.NewNullLogger(), Now: time.Now, Connect: func() (api.Conn, error) { return r, nil }})
	}()
	r.stop = func() { cancel(); <-done }
	r.settle()
}

func (r *rig) settle() {
	time.Sleep(longestPause + 2*pollEvery)
	synctest.Wait()
}

func (r *rig) Do(_ context.Context, _ *api.Route, in, out any) error {
	if r.away.Load() {
		return errors.New("connection refused")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	d := in.(api.Delivery)
	for _, run := range d.Runs {
		r.jobs = append(r.jobs, run.Job.Cluster)
	}
	for _, gap := range d.Gaps {
		if !gap.From.IsZero() {
			r.gaps = append(r.gaps, fmt.Sprintf("%v-%v %d", gap.From.Sub(r.began), gap.Until.Sub(r.began), gap.Records))
		}
	}
	out.(*api.DeliveryAck).Had = r.collector.Through
	if d.Collector.Through.Before(r.collector.Through) || r.collector.Through.Before(d.After) {
		d.Collector.Through = r.collector.Through
	}
	if r.collector = d.Collector; r.deaf.Swap(false) {
		return errors.New("the answer was lost")
	}
	return nil
}

func (r *rig) record(job int) string {
	end := r.began.Unix() + int64(job)
	return fmt.Sprintf("ClusterId = %d\nGlobalJobId = \"ap#%[1]d.0#1\"\nJobCurrentStartDate = %d\nEpochWriteDate = %d\n*** EPOCH ClusterId=%[1]d\n", job, end-5, end)
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) write(text string) {
	f, err := os.OpenFile(r.file, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	r.must(err)
	_, err = f.WriteString(text)
	r.must(errors.Join(err, f.Close()))
}

// rotate names the file after n, and keeps only the last few.
func (r *rig) rotate(n, keep int) {
	r.must(os.Rename(r.file, fmt.Sprintf("%s.20260101T%06d", r.file, n)))
	old, _ := filepath.Glob(r.file + ".*")
	for _, path := range old[:max(0, len(old)-keep)] {
		r.must(os.Remove(path))
	}
}

func (r *rig) expect(jobs []uint32, gaps ...string) {
	r.t.Helper()
	r.settle()
	r.mu.Lock()
	defer r.mu.Unlock()
	if diff := cmp.Diff(jobs, r.jobs) + cmp.Diff(gaps, r.gaps); diff != "" {
		r.t.Error(diff)
	}
}

func TestFollowsThroughRotationsAndRestarts(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start()
		r.write(r.record(1) + r.record(2)[:40])
		r.expect([]uint32{1})
		r.stop()
		r.write(r.record(2)[40:])
		r.rotate(1, 2)
		r.write(r.record(3))
		r.rotate(2, 2)
		r.write(r.record(4))
		r.start()
		r.expect([]uint32{1, 2, 3, 4})

		// The file is deleted between two polls, with a record still unread.
		r.write(r.record(5))
		r.rotate(3, 0)
		r.write(r.record(6))
		r.expect([]uint32{1, 2, 3, 4, 5, 6})
		if r.collector.KeepsSeconds == 0 {
			t.Error("the server was not told how far back the history reaches")
		}
	})
}

func TestSpoolsWhileTheServerIsAway(t *testing.T) {
	withRig(t, func(r *rig) {
		r.away.Store(true)
		r.start()
		var want []uint32
		for file := range 4 {
			var text strings.Builder
			for range batchRuns + 1 {
				want = append(want, uint32(len(want)+1))
				text.WriteString(r.record(len(want)))
			}
			r.write(text.String())
			r.settle()
			r.rotate(file, 1)
		}
		r.stop()
		r.away.Store(false)
		r.start()
		r.expect(want)

		r.deaf.Store(true)
		r.write(r.record(3000))
		r.expect(append(want, 3000, 3000))
	})
}

func TestReportsWhatWasDeletedUnread(t *testing.T) {
	withRig(t, func(r *rig) {
		r.write(r.record(1))
		r.start()
		r.stop()
		for job := 2; job <= 4; job++ {
			r.write(r.record(job))
			r.rotate(job, 1)
		}
		r.start()
		r.expect([]uint32{1, 4}, "1s-4s 0")
	})
}

func TestSetsABadRecordAside(t *testing.T) {
	withRig(t, func(r *rig) {
		bad := "RequestMemory = ]\n" + r.record(2)
		r.write(r.record(1) + bad + r.record(3))
		r.start()
		r.expect([]uint32{1, 3}, "2s-2s 1")
		kept, _ := filepath.Glob(filepath.Join(r.dir, "set-aside", "*"))
		if len(kept) != 1 {
			t.Fatalf("set aside: %q", kept)
		}
		if text, _ := os.ReadFile(kept[0]); string(text) != bad {
			t.Errorf("set aside: %q", text)
		}
	})
}

func TestSendsAgainWhatARestoredStoreLacks(t *testing.T) {
	for name, c := range map[string]struct {
		// The backup is taken after so many of three runs, and the history keeps so many.
		backup, keep int
		jobs         []uint32
		gaps         []string
	}{
		"all is kept":                       {1, 3, []uint32{1, 2, 3}, nil},
		"some is kept":                      {1, 1, []uint32{3}, []string{"1s-3s 0"}},
		"none is kept":                      {1, 0, nil, []string{"1s-3s 0"}},
		"before the first run, all is kept": {0, 3, []uint32{1, 2, 3}, nil},
		"before the first run, some":        {0, 2, []uint32{2, 3}, []string{"1s-2s 0"}},
		"before the first run, none":        {0, 0, nil, []string{"1s-3s 0"}},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.start()
				var backup api.Collector
				for job := 1; job <= 3; job++ {
					r.write(r.record(job))
					r.settle()
					if r.rotate(job, c.keep); job == c.backup {
						backup = r.server()
					}
				}
				r.settle()
				r.restore(backup)
				r.settle()
				r.expect(c.jobs, c.gaps...)
				if got := r.server().Through.Sub(r.began); got.Round(time.Second) != 3*time.Second {
					t.Errorf("the server has reached %v", got)
				}
			})
		})
	}
}

func TestLearnsOfARestoreDespiteALostAnswer(t *testing.T) {
	withRig(t, func(r *rig) {
		r.write(r.record(1))
		r.start()
		r.away.Store(true)
		r.write(r.record(2))
		r.settle()
		r.restore(api.Collector{})
		r.deaf.Store(true)
		r.away.Store(false)
		r.settle()
		r.expect([]uint32{2, 2, 1, 2})
	})
}

func (r *rig) server() api.Collector {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.collector
}

func (r *rig) restore(backup api.Collector) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.collector, r.jobs, r.gaps = backup, nil, nil
}

func TestStartsAfreshFromADamagedSpool(t *testing.T) {
	withRig(t, func(r *rig) {
		r.write(r.record(1))
		r.must(os.WriteFile(filepath.Join(r.dir, "spool.db"), []byte(strings.Repeat("rubbish", 9999)), 0o600))
		r.start()
		r.expect([]uint32{1})
	})
}

func TestTellsTheServerWhyItCannotCollect(t *testing.T) {
	for file, want := range map[string]string{"": "the epoch history is off", "/no/such/epochs": "/no/such: no such file"} {
		withRig(t, func(r *rig) {
			r.file = file
			if r.start(); !strings.Contains(r.collector.Problem, want) {
				t.Errorf("got %q, want %q", r.collector.Problem, want)
			}
		})
	}
}

func TestDeliversAStartThatNeverRan(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start()
		r.write("NumJobStarts = 0\n" + r.record(1))
		r.expect([]uint32{1})
	})
}
