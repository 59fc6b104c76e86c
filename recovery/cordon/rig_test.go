package cordon

import (
	gocmp "cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"groupshare/conf"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatal(args ...any)
	Fatalf(format string, args ...any)
}

// rig is a book with a clock and a store, in a pool where bes owns b1 to b10 and juno j1 to j10.
// Its limits are then 4 nodes for the pool and 5 for each group.
type rig struct {
	tester
	*Book
	now      time.Time
	machines []Machine
	entries  map[string]json.RawMessage
	events   []Event
	outages  []Outage
}

const groupsTOML = `
[site]
time_zone = "UTC"
[groups.bes]
nodes = ["b*"]
[groups.juno]
nodes = ["j*"]
`

func newRig(t tester, settings string) *rig {
	t.Helper()
	r := &rig{tester: t, now: noon, entries: map[string]json.RawMessage{}}
	for i := 1; i <= 10; i++ {
		r.machines = append(r.machines,
			Machine{Name: fmt.Sprintf("b%d.example.org", i), Group: "bes", Cores: 8},
			Machine{Name: fmt.Sprintf("j%d.example.org", i), Group: "juno", Cores: 8})
	}
	r.open(parseConfig(t, groupsTOML+settings))
	return r
}

func parseConfig(t tester, text string) *conf.Config {
	t.Helper()
	config, err := conf.Parse("test.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// open reads the book from what was stored, as after a crash.
func (r *rig) open(config *conf.Config) {
	r.Helper()
	var err error
	if r.Book, err = Open(config, r.entries, r.now); err != nil {
		r.Fatal(err)
	}
	r.wait(0)
}

func (r *rig) flush() Changes {
	r.Helper()
	changes, err := r.Flush()
	if err != nil {
		r.Fatal(err)
	}
	maps.Copy(r.entries, changes.Entries)
	maps.DeleteFunc(r.entries, func(_ string, data json.RawMessage) bool { return data == nil })
	r.events, r.outages = append(r.events, changes.Events...), append(r.outages, changes.Outages...)
	return changes
}

// wait moves the clock and settles.
func (r *rig) wait(d time.Duration) (due time.Time) {
	r.now = r.now.Add(d)
	due = r.Settle(r.config, r.machines, r.now)
	r.flush()
	return due
}

func (r *rig) send(kind, body string) Receipt {
	r.Helper()
	kind, sender, _ := strings.Cut(kind, ":")
	alerts, err := ParseAlerts(kind, sender, []byte(body))
	if err != nil {
		r.Fatal(err)
	}
	receipt := r.Report(alerts, "monitor", r.now)
	r.wait(0)
	return receipt
}

func plain(node, check, status, more string) string {
	return fmt.Sprintf(`{"node":%q,"check":%q,"status":%q%s}`, node, check, status, more)
}

func (r *rig) fire(nodes ...string) {
	r.Helper()
	for _, node := range nodes {
		r.send("json", plain(node, "disk", "firing", ""))
	}
}

func (r *rig) heal(nodes ...string) {
	r.Helper()
	for _, node := range nodes {
		r.send("json", plain(node, "disk", "resolved", ""))
	}
}

func (r *rig) pick(patterns ...string) []string {
	r.Helper()
	nodes, err := r.Select(patterns)
	if err != nil {
		r.Fatal(err)
	}
	return nodes
}

func (r *rig) impose(pattern string, order Order) {
	r.Helper()
	order.Why, order.By = gocmp.Or(order.Why, "repairs"), gocmp.Or(order.By, "ann")
	if err := r.Impose(r.pick(pattern), order, r.now); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) release(pattern string, release Release) (spared []string) {
	release.By = "ann"
	_, spared = r.Release(r.pick(pattern), release, r.now)
	return spared
}

// want checks all restricted nodes, given as "b1 out" or "j2 bar bes".
func (r *rig) want(want ...string) {
	r.Helper()
	wanted, got := map[string]string{}, map[string]string{}
	for _, line := range want {
		node, effect, _ := strings.Cut(line, " ")
		wanted[node+".example.org"] = effect
	}
	for node, effect := range r.Effects() {
		switch {
		case effect.Action != "":
			got[node] = string(effect.Action)
		case len(effect.Barred) > 0:
			got[node] = "bar " + strings.Join(effect.Barred, ",")
		default:
			got[node] = "until " + effect.FinishBy.Format("15:04")
		}
	}
	r.equal(wanted, got)
}

func (r *rig) equal(want, got any) {
	r.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.Fatalf("at %s (-want +got):\n%s", r.now.Format(time.DateTime), diff)
	}
}

// cordon returns a node's strongest cordon.
func (r *rig) cordon(node string) Cordon {
	r.Helper()
	for _, c := range r.Cordons(r.now) {
		if c.Node == node+".example.org" {
			return c
		}
	}
	r.Fatalf("%s has no cordon", node)
	return Cordon{}
}

func (r *rig) kinds() (kinds []string) {
	r.flush()
	for _, e := range r.events {
		kinds = append(kinds, e.Kind)
	}
	return kinds
}
