package htcondor

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/internal/pool"
)

func TestAFailureCarriesWhatTheToolSaid(t *testing.T) {
	tools := &Tools{Env: []string{"WHO=schedd"}}
	out, err := tools.Run(t.Context(), nil, "sh", "-c", `echo partly; printf '\nno\n%s\nExtra Info: a lecture' $WHO >&2; exit 1`)
	if string(out) != "partly\n" || err == nil || err.Error() != "sh: no schedd" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestACancelledToolTakesItsChildrenWithIt(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = r.Read(make([]byte, 1))
		cancel()
	}()
	err = new(Tools).run(ctx, call{tool: "sh", args: []string{"-c", "sleep 600 & echo; wait"}, stdout: w})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	// The pipe ends only when the child has gone too.
	if err := errors.Join(w.Close(), r.SetReadDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(r); err != nil {
		t.Error(err)
	}
}

func TestAnAnswerCutShortIsAnError(t *testing.T) {
	err := new(Tools).query(t.Context(), call{tool: "sh", args: []string{"-c", "echo All queues are empty"}}, columns("Name"), nil)
	if err == nil || !strings.Contains(err.Error(), "ends within a row") {
		t.Errorf("got %v", err)
	}
}

func TestVerdictsAreRenewedOnlyWithCause(t *testing.T) {
	var m matcher
	now := time.Unix(1e9, 0)
	a, b := pool.Node{Name: "a"}, pool.Node{Name: "b"}
	drained := pool.Node{Name: "b", Trouble: pool.Drained}
	var eras []int
	for _, nodes := range [][]pool.Node{{a}, {a}, {a, b}, {a, drained}, {a, b}, {a}} {
		m.meet(nodes)
		eras = append(eras, m.currentEra(now))
	}
	eras = append(eras, m.currentEra(now.Add(slotsLife+1)))
	if diff := cmp.Diff([]int{1, 1, 2, 2, 3, 3, 4}, eras); diff != "" {
		t.Error(diff)
	}
}

func TestJudgingIsBoundedAndServesTheUnjudgedFirst(t *testing.T) {
	batches := map[likeness]*batch{}
	add := func(group string, count int, known *verdict, vouched bool) {
		like := likeness{Job: pool.Job{Group: group, Size: pool.Resources{CPUs: 1}}, cluster: len(batches) + 1}
		batches[like] = &batch{likeness: like, count: count, known: known, vouched: vouched}
	}
	add("", 900, nil, false)
	add("fresh", 900, &verdict{era: 2}, true)
	add("witness left", 900, &verdict{era: 2}, false)
	add("old", 900, &verdict{era: 1}, true)
	add("small", 1, nil, false)
	add("large", 5, nil, false)
	var got []string
	for _, b := range dueForVerdict(batches, 2) {
		got = append(got, b.Group)
	}
	if diff := cmp.Diff([]string{"large", "small", "old", "witness left", ""}, got); diff != "" {
		t.Error(diff)
	}
	for range 2 * mostJudged {
		add("more", 1, nil, false)
	}
	if n := len(dueForVerdict(batches, 2)); n != mostJudged {
		t.Errorf("%d batches are due", n)
	}
}
